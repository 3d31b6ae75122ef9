import type { ErasureEvent } from '@belay/contracts';
import {
  erasureDecider,
  erasureStream,
  nextLook,
  type ErasureCommand,
  type ErasureOrder,
  type ErasureState,
} from '@belay/core';
import { Journal, type Log } from '@belay/journal';
import type { WakeupIndex } from '@belay/projections';
import type { Background } from '../background.ts';
import type { LedgerOptions } from '../options.ts';
import type { RunFinder } from './finder.ts';
import type { LegalHolds } from './legal-holds.ts';
import type { Marker } from './marker.ts';
import { remainingAfter } from './remaining.ts';
import type { Remover } from './remover.ts';
import type { Stopper } from './stopper.ts';

interface Dependencies {
  readonly options: LedgerOptions;
  readonly index: WakeupIndex;
  readonly background: Background;
  readonly finder: RunFinder;
  readonly stopper: Stopper;
  readonly legalHolds: LegalHolds;
  readonly marker: Marker;
  readonly remover: Remover;
}

const BATCH_RUNS = 500;
const LONGEST_LOOK_MS = 30_000;

/** Carries each erasure from its request to its end. Any ledger may take any step, and may repeat it. */
export class Erasures {
  readonly #log: Log;
  readonly #deps: Dependencies;
  readonly #journal: Journal<ErasureState | undefined, ErasureCommand, ErasureEvent>;
  /** Those that this ledger is moving on. */
  readonly #moving = new Set<string>();
  #isClosing = false;

  constructor(log: Log, deps: Dependencies) {
    this.#log = log;
    this.#deps = deps;
    this.#journal = new Journal(log, erasureDecider);
  }

  /** Safe to repeat. The runs that came from those of `order` are found as it goes. */
  async request(erasureId: string, order: ErasureOrder): Promise<void> {
    // Noted first, so that no erasure is ever in the store alone.
    this.#save(erasureId, order);
    await this.#execute(erasureId, { type: 'request', order });
    await this.look(erasureId);
  }

  async read(erasureId: string): Promise<ErasureState | undefined> {
    return (await this.#journal.load(erasureStream(erasureId))).state;
  }

  /** Moves it on in the background, since every timer waits for the sweep. */
  async look(erasureId: string): Promise<void> {
    const { index, background } = this.#deps;
    const stream = erasureStream(erasureId);
    const { state, head, at } = await this.#journal.load(stream);
    const isOpen = state !== undefined && state.remaining === undefined;
    const wakeAt = isOpen ? nextLook(this.#log.clock.now(), at, LONGEST_LOOK_MS) : 'never';
    index.setWakeup(stream, { seq: head.seq, at: wakeAt });
    if (!isOpen || this.#isClosing || this.#moving.has(erasureId)) return;
    this.#moving.add(erasureId);
    background.start(
      { erasureId },
      this.#moveOn(erasureId).finally(() => this.#moving.delete(erasureId)),
    );
  }

  /** Asks again for the erasures that the store has lost, as it does when it is restored from a backup. */
  start(): void {
    this.#deps.background.start({}, this.#applySaved());
  }

  async #applySaved(): Promise<void> {
    const orders = new Map<string, ErasureOrder>();
    for (const { erasureId, ...order } of this.#deps.options.savedErasures?.read() ?? [])
      orders.set(erasureId, {
        ...order,
        runIds: [...new Set(order.runIds.concat(orders.get(erasureId)?.runIds ?? []))],
      });
    for (const [erasureId, order] of orders) {
      if (this.#isClosing) return;
      if (await this.#execute(erasureId, { type: 'request', order })) await this.look(erasureId);
    }
  }

  /** The step in hand is finished, and the sweep sees to the rest. */
  stop(): void {
    this.#isClosing = true;
  }

  async #moveOn(erasureId: string): Promise<void> {
    for (let state = await this.read(erasureId); state && !state.remaining && !this.#isClosing;) {
      if (!(await this.#step(erasureId, state))) return;
      state = await this.read(erasureId);
    }
  }

  /** False if it has to wait. */
  async #step(erasureId: string, state: ErasureState): Promise<boolean> {
    const { finder, stopper, legalHolds, marker, remover } = this.#deps;
    const { batch, order, runIds, left } = state;
    if (batch && !batch.isRemoved) {
      await remover.remove(erasureId, batch, order.expired);
      return this.#execute(erasureId, { type: 'record_removed', batch: batch.number });
    }
    if (batch) {
      const unfreed = await remover.purge(erasureId, batch);
      return (
        unfreed !== null && this.#execute(erasureId, { type: 'record_purged', batch: batch.number, unfreed })
      );
    }
    // A run may have started a child, or been forked, since the last look.
    const family = await finder.family(runIds, !order.expired);
    if (family.length > runIds.length) {
      this.#save(erasureId, { ...order, runIds: family.slice(runIds.length) });
      return this.#execute(erasureId, { type: 'widen', runIds: family });
    }
    if (left.length === 0) {
      await legalHolds.close(erasureId);
      return this.#execute(erasureId, { type: 'end', remaining: remainingAfter(state) });
    }
    const { ready, waiting, judgedOn } = await legalHolds.applyTo(await stopper.stop(left));
    // Only once the others are erased, so that whoever reads that it waits knows that it has done all it can.
    if (ready.length === 0) return this.#execute(erasureId, { type: 'wait', waiting });
    const cleared = await legalHolds.clear(erasureId, ready.slice(0, BATCH_RUNS));
    const traces = await marker.mark(erasureId, { ready: cleared, judgedOn }, runIds);
    return traces.runIds.length > 0 && this.#execute(erasureId, { type: 'mark', traces });
  }

  /** Runs that were too old need no note, since they are as old after a restore. */
  #save(erasureId: string, { expired, ...order }: ErasureOrder): void {
    if (!expired) this.#deps.options.savedErasures?.add({ erasureId, ...order });
  }

  async #execute(erasureId: string, command: ErasureCommand): Promise<boolean> {
    return (await this.#journal.execute(erasureStream(erasureId), command)).changed;
  }
}
