import { unlessGone } from '@belay/contracts';
import { placeIn, rolledBackIn, slotStream, turnIsOver, type RunState } from '@belay/core';
import type { Catalog } from '../definitions/catalog.ts';
import type { Queues } from './queues.ts';
import type { Runs } from '../runs/runs.ts';

/**
 * Keeps a definition within its `concurrency`: the first entries of its line hold the places. An entry names a run and
 * a ticket, and is done for good once the run has ended or moved to a later ticket, so any ledger may clear it.
 */
export class Slots {
  readonly #queues: Pick<Queues, 'execute'>;
  readonly #runs: Pick<Runs, 'execute'>;
  readonly #catalog: Pick<Catalog, 'versions'>;

  constructor(
    queues: Pick<Queues, 'execute'>,
    runs: Pick<Runs, 'execute'>,
    catalog: Pick<Catalog, 'versions'>,
  ) {
    this.#catalog = catalog;
    this.#queues = queues;
    this.#runs = runs;
  }

  /**
   * Joins the line, and takes a place if one is free. With `mayBeStuck`, it also clears places whose release was lost.
   */
  async take(run: RunState, mayBeStuck: boolean): Promise<void> {
    const entry = entryOf(run);
    const { line } = await this.#queues.execute(streamOf(run), { type: 'join', entry });
    const [place, limit] = [placeIn(line, entry), limitOf(run)];
    if (place < limit) return this.#offer(run, entry);
    // A crash can leave an ended run holding a place. The next `limit` runs in line check every holder. Those further
    // back check one each, so that a long line does not reload them all.
    const holders = line.slice(0, limit).filter((_it, index) => place < 2 * limit || index === place % limit);
    if (mayBeStuck) await Promise.all(holders.map((it) => this.#offer(run, it)));
  }

  /** `run` is as it stood when it held or wanted the place. */
  release(run: RunState): Promise<void> {
    return this.#clear(run, entryOf(run));
  }

  /** Each entry that leaves moves exactly one other into the last place. */
  async #clear(run: RunState, entry: string): Promise<void> {
    const { line } = await this.#queues.execute(streamOf(run), {
      type: 'leave',
      entry,
      startedAfter: undefined,
    });
    const next = line[limitOf(run) - 1];
    if (next !== undefined) await this.#offer(run, next);
  }

  async #offer(run: RunState, entry: string): Promise<void> {
    const [runId = '', written] = entry.split(' ');
    const ticket = Number(written);
    const rolledBack = rolledBackIn(await this.#catalog.versions(run.summary.definition));
    const state = (
      await this.#runs.execute(runId, { type: 'take_slot', ticket, rolledBack }).catch(unlessGone)
    )?.state;
    if (!state || turnIsOver(state) || state.slot.ticket > ticket) await this.#clear(run, entry);
  }
}

function entryOf({ summary, slot }: RunState): string {
  return `${summary.runId} ${slot.ticket}`;
}

function streamOf({ summary }: RunState): string {
  return slotStream(summary.definition);
}

function limitOf({ pinned }: RunState): number {
  return pinned.definition.concurrency ?? Infinity;
}
