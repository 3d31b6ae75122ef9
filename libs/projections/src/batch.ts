import { messageOf, shorten } from '@belay/contracts';
import { restore } from '@belay/core';
import { StoreUnavailableError, type FeedRecord } from '@belay/store';
import { sqliteCodeOf } from './file.ts';
import {
  parseProjected,
  type Folded,
  type ProjectedEvent,
  type Projection,
  type Table,
} from './projection.ts';

/** A fold threw, or met an event that it cannot read. Its copy stays where it was before that page. */
export class ProjectionStoppedError extends Error {
  override readonly name: string = 'ProjectionStoppedError';
}

interface Parsed {
  readonly record: FeedRecord;
  /** An error here is raised only in the projections that read the event. */
  readonly event: ProjectedEvent | Error;
  /** With its large fields read back, where it has any and a projection wants them. */
  readonly whole?: ProjectedEvent | Error;
}

const ERROR_LENGTH = 500;
/** These are the fault of a fold's SQL. Any other code is about the file or the disk. */
const FOLD_FAULTS = new Set([
  undefined,
  'SQLITE_ERROR',
  'SQLITE_CONSTRAINT',
  'SQLITE_MISMATCH',
  'SQLITE_TOOBIG',
]);

/** One page of the feed, parsed once for all the projections that fold it. */
export class Batch {
  readonly #items: readonly Parsed[];

  private constructor(items: readonly Parsed[]) {
    this.#items = items;
  }

  static async of(
    records: readonly FeedRecord[],
    projections: readonly Projection[],
    readContent: (hash: string) => Promise<string>,
  ): Promise<Batch> {
    const wanted = new Set<string>(projections.flatMap(({ whole = [] }) => whole));
    const items: Parsed[] = [];
    for (const record of records) {
      const event = parse(record);
      if (event instanceof Error || event.refs === undefined || !wanted.has(event.type))
        items.push({ record, event });
      else items.push({ record, event, whole: await restore(event, readContent).catch(lasting) });
    }
    return new Batch(items);
  }

  /** Throws `ProjectionStoppedError`, and leaves it to the caller to undo what was written. */
  fold(projection: Projection, table: Table): void {
    const types = new Set<string>(projection.types);
    const wantsWhole = new Set<string>(projection.whole);
    const items = this.#items.filter(({ record }) => types.has(record.type));
    let inHand: FeedRecord | undefined;
    function* events(): Generator<Folded> {
      for (const { record, event, whole } of items) {
        inHand = record;
        const given = whole && wantsWhole.has(record.type) ? whole : event;
        if (given instanceof Error) throw given;
        yield [given, record.stream];
      }
      inHand = undefined;
    }
    try {
      if (items.length > 0) projection.fold(table, events());
    } catch (error) {
      if (!FOLD_FAULTS.has(sqliteCodeOf(error))) throw error;
      const place = inHand ? ` at event ${inHand.revision} (${inHand.type}) of ${inHand.stream}` : '';
      const reason = shorten(messageOf(error), ERROR_LENGTH);
      throw new ProjectionStoppedError(`The projection ${projection.name} stopped${place}: ${reason}`, {
        cause: error,
      });
    }
  }
}

function parse({ stream, json }: FeedRecord): ProjectedEvent | Error {
  try {
    return parseProjected(stream, json);
  } catch (error) {
    return lasting(error);
  }
}

/** An outage is no projection's fault, so it is thrown on. */
function lasting(error: unknown): Error {
  if (error instanceof StoreUnavailableError) throw error;
  return error instanceof Error ? error : new Error(messageOf(error));
}
