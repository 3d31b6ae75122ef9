import { messageOf } from '@belay/contracts';
import { isErasureStream, isSignalStream } from '@belay/core';
import { Loop, type Platform } from '@belay/service';
import type { WakeupIndex } from '@belay/projections';
import type { Erasures } from '../erasure/erasures.ts';
import type { Dispatcher } from './dispatcher.ts';
import type { Ownership } from './ownership.ts';
import type { Triggers } from '../triggers/triggers.ts';
import type { Control } from '../control/control.ts';
import type { Budgets } from '../budgets/budgets.ts';
import type { Waits } from '../waits/waits.ts';
import type { Capacity } from '../admission/capacity.ts';

const INTERVAL_MS = 50;
/** A busy ledger sweeps less often, since most of a sweep's cost is the same however little it finds. */
const LONGEST_INTERVAL_MS = 400;
const PAUSE_FOR_EACH_MS_SWEPT = 30;
const STREAMS_AT_ONCE = 128;
const AFTER_FAILURE_MS = 2000;
const CLOCK_STEP_MS = 1000;

interface Dependencies {
  readonly platform: Platform;
  readonly index: WakeupIndex;
  readonly ownership: Ownership;
  readonly control: Control;
  readonly budgets: Budgets;
  readonly erasures: Erasures;
  readonly capacity: Capacity;
  readonly waits: Waits;
}

/** Looks at each open stream that this ledger owns, when its time comes. All recovery, after any kind of crash, is this. */
export class Sweeper {
  readonly #deps: Dependencies;
  readonly #dispatcher: Dispatcher;
  readonly #triggers: Triggers;
  readonly #loop: Loop;
  #workMayBeLost = false;
  /** The partitions of the last sweep. */
  #swept: ReadonlySet<number> = new Set();
  /** The clock's reading less the time elapsed, at the last sweep. It moves only when the clock is set. */
  #clockOrigin = -Infinity;
  #problem: string | undefined = 'The ledger has not swept its open runs yet.';

  constructor(deps: Dependencies, dispatcher: Dispatcher, triggers: Triggers) {
    this.#deps = deps;
    this.#dispatcher = dispatcher;
    this.#triggers = triggers;
    this.#loop = new Loop(deps.platform.clock);
  }

  get problem(): string | undefined {
    return this.#problem;
  }

  start(): void {
    this.#deps.platform.bus.onReset(() => {
      this.#workMayBeLost = true;
    });
    this.#loop.start(() => this.#pass());
  }

  stop(): Promise<void> {
    return this.#loop.stop();
  }

  async #pass(): Promise<number> {
    const { clock, logger, members, pollMs = INTERVAL_MS } = this.#deps.platform;
    try {
      const startedAt = clock.elapsed();
      const looked = await this.#sweep();
      this.#problem = undefined;
      const restMs = Math.max(INTERVAL_MS, (clock.elapsed() - startedAt) * PAUSE_FOR_EACH_MS_SWEPT);
      // Ledgers that share the streams sweep, between them, about as often as one would alone.
      const sharedMs = Math.min(LONGEST_INTERVAL_MS, restMs * Math.max(1, members?.count ?? 1));
      return looked === STREAMS_AT_ONCE ? 0 : Math.max(pollMs, sharedMs);
    } catch (error) {
      this.#problem = `The ledger cannot sweep its open runs: ${messageOf(error)}`;
      logger.error({}, this.#problem);
      return AFTER_FAILURE_MS;
    }
  }

  async #sweep(): Promise<number> {
    const { index, ownership, capacity, control, platform } = this.#deps;
    index.maintain();
    const clockOrigin = platform.clock.now() - platform.clock.elapsed();
    // Every wake-up that was set before the clock went back would come late.
    if (clockOrigin < this.#clockOrigin - CLOCK_STEP_MS) this.#workMayBeLost = true;
    this.#clockOrigin = clockOrigin;
    const partitions = ownership.partitions();
    await this.#takeOver(partitions);
    const endCount = capacity.beginCount();
    const withTriggers = this.#triggers.started;
    const streams = await index.dueStreams({
      now: platform.clock.now(),
      limit: STREAMS_AT_ONCE,
      partitions,
      withTriggers,
    });
    const activeRuns = index.activeRuns(partitions);
    endCount(activeRuns + ownership.activeRunsOfOthers());
    // Read the keys after the index, so that when a revocation has woken a run, this ledger knows of the revocation.
    await (streams.length > 0 ? control.read() : control.refresh());
    await Promise.all(streams.map(({ stream, seq }) => this.#look(stream, seq)));
    // A ledger that fires no triggers, such as a command's or one that drains, must not be given their streams.
    if (this.#triggers.started) ownership.beat(activeRuns);
    // Queued runs are no reason to hurry: a long line would otherwise take the whole ledger after a restart.
    return streams.filter(({ queued }) => !queued).length;
  }

  /** Whoever had a partition before, be it this ledger before a restart, may have died with its work unannounced. */
  async #takeOver(partitions: readonly number[]): Promise<void> {
    if (this.#workMayBeLost) [this.#swept, this.#workMayBeLost] = [new Set(), false];
    const gained = partitions.filter((it) => !this.#swept.has(it));
    if (gained.length > 0) await this.#deps.index.wakeBusy(gained);
    if (gained.length > 0 || partitions.length < this.#swept.size) this.#swept = new Set(partitions);
  }

  /** One stream that cannot be read or announced must not keep the others waiting. */
  async #look(stream: string, seq: number): Promise<void> {
    const { index, budgets, waits, platform } = this.#deps;
    try {
      if (stream.startsWith('budget-')) index.setWakeup(stream, await budgets.audit(stream));
      else if (isErasureStream(stream)) await this.#deps.erasures.look(stream.slice('erasure-'.length));
      else if (isSignalStream(stream)) index.setWakeup(stream, await waits.deliver(stream));
      else if (stream.startsWith('run-')) await this.#dispatcher.look(stream.slice('run-'.length));
      else await this.#triggers.look(stream, seq);
    } catch (error) {
      platform.logger.warn({ stream }, `This will be tried again: ${messageOf(error)}`);
      index.retryAt(stream, seq, platform.clock.now() + AFTER_FAILURE_MS);
    }
  }
}
