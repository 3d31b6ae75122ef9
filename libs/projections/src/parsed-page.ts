import { FoldError, messageOf, shorten, type RunEvent } from '@belay/contracts';
import { restore } from '@belay/core';
import { StoreUnavailableError, type FeedRecord } from '@belay/store';
import { isRemote, type AnyProjection, type RemoteProjection } from './custom.ts';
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
export class ParsedPage {
  readonly #items: readonly Parsed[];

  private constructor(items: readonly Parsed[]) {
    this.#items = items;
  }

  static async of(
    records: readonly FeedRecord[],
    projections: readonly AnyProjection[],
    readContent: (hash: string) => Promise<string>,
  ): Promise<ParsedPage> {
    const wanted = new Set<string>(projections.flatMap(({ whole = [] }) => whole));
    const items: Parsed[] = [];
    const readers = projections.map(readerOf);
    for (const record of records) {
      if (!readers.some((reads) => reads(record))) continue;
      const event = parse(record);
      if (event instanceof Error || event.refs === undefined || !wanted.has(event.type))
        items.push({ record, event });
      else items.push({ record, event, whole: await restore(event, readContent).catch(lasting) });
    }
    return new ParsedPage(items);
  }

  /**
   * Gives the function that writes the page's rows. That throws `ProjectionStoppedError`, and leaves it to the caller
   * to undo what was written.
   */
  async prepare(projection: AnyProjection, table: Table): Promise<() => void> {
    const reads = readerOf(projection);
    const wantsWhole = new Set<string>(projection.whole);
    const items = this.#items
      .filter(({ record }) => reads(record))
      .map(({ record, event, whole }) => ({
        record,
        event: whole && wantsWhole.has(record.type) ? whole : event,
      }));
    if (items.length === 0) return () => {};
    if (!isRemote(projection)) return () => foldHere(projection, table, items);
    // Thrown only when the rows are wanted: a copy that has gone meanwhile fails for that reason alone.
    return foldElsewhere(projection, table, items).catch((error: unknown) => () => {
      throw error;
    });
  }
}

function readerOf({ types, wants = (): boolean => true }: AnyProjection): (record: FeedRecord) => boolean {
  const known = new Set<string>(types);
  return (record) => known.has(record.type) && wants(record);
}

function foldHere(projection: Projection, table: Table, items: readonly Parsed[]): void {
  let inHand: FeedRecord | undefined;
  function* events(): Generator<Folded> {
    for (const { record, event } of items) {
      inHand = record;
      if (event instanceof Error) throw event;
      yield [event, record.stream];
    }
    inHand = undefined;
  }
  try {
    projection.fold(table, events());
  } catch (error) {
    throw FOLD_FAULTS.has(sqliteCodeOf(error)) ? stopped(projection, inHand, error) : error;
  }
}

async function foldElsewhere(
  projection: RemoteProjection,
  table: Table,
  items: readonly Parsed[],
): Promise<() => void> {
  const ofRuns = items.flatMap(({ record, event }): { record: FeedRecord; event: RunEvent }[] => {
    if (event instanceof Error) throw stopped(projection, record, event);
    return 'definitionVersion' in event ? [{ record, event }] : [];
  });
  try {
    return await projection.prepare(
      table,
      ofRuns.map(({ event }) => event),
    );
  } catch (error) {
    throw error instanceof FoldError ? stopped(projection, ofRuns[error.index ?? -1]?.record, error) : error;
  }
}

function stopped(
  { name }: AnyProjection,
  at: FeedRecord | undefined,
  cause: unknown,
): ProjectionStoppedError {
  const place = at ? ` at event ${at.revision} (${at.type}) of ${at.stream}` : '';
  const reason = shorten(messageOf(cause), ERROR_LENGTH);
  return new ProjectionStoppedError(`The projection ${name} stopped${place}: ${reason}`, { cause });
}

function parse({ stream, json }: FeedRecord): ProjectedEvent | Error {
  try {
    return parseProjected(stream, json);
  } catch (error) {
    return lasting(error);
  }
}

/** An outage is not the projection's fault, so it is rethrown. */
function lasting(error: unknown): Error {
  if (error instanceof StoreUnavailableError) throw error;
  return error instanceof Error ? error : new Error(messageOf(error));
}
