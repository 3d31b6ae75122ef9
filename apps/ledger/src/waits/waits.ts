import {
  messageOf,
  refusalKind,
  refuse,
  RefusedError,
  signalEvent,
  type OpenWait,
  type SignalEvent,
} from '@belay/contracts';
import {
  LEDGER,
  signalFor,
  signalsDecider,
  signalStream,
  waitOf,
  type RunState,
  type SignalCommand,
  type SignalsState,
  type Wait,
  type Waiter,
} from '@belay/core';
import { Journal, readEvents, type Log } from '@belay/journal';
import { ExpressionError, hasPlaceholder, keyOf } from '@belay/policy';
import type { Wakeup } from '@belay/projections';
import type { Runs } from '../runs/runs.ts';
import type { Names } from '../store/names.ts';

type Received = Extract<SignalEvent, { type: 'signal_received' }>;

interface Found {
  readonly stream: string;
  readonly state: SignalsState;
}

const WAITERS_AT_ONCE = 128;

/**
 * Brings signals and waiting calls together. A call joins its signal's stream before its run records the wait and goes
 * idle, and leaves only after the run has its answer. Every step is safe to repeat.
 */
export class Waits {
  readonly #log: Log;
  readonly #runs: Runs;
  readonly #journal: Journal<SignalsState, SignalCommand, SignalEvent>;
  readonly #names: Names;

  constructor(log: Log, runs: Runs, names: Names) {
    this.#names = names;
    this.#log = log;
    this.#runs = runs;
    this.#journal = new Journal(log, signalsDecider);
  }

  /** Starts the call's wait, and ends it if its signal or its time has come. */
  async follow(run: RunState, callId: string): Promise<void> {
    const wait = waitOf(run, callId);
    if (wait === undefined) return;
    const { runId, definition } = run.summary;
    // Before the read, so that a signal which was stored in time is not taken for a late one.
    const lookedAt = Math.max(this.#log.clock.now(), run.changedAt);
    if (wait.signal === undefined) {
      await this.#runs.execute(runId, { type: 'follow_wait', callId, lookedAt });
      return;
    }
    let joined: Found;
    try {
      const stream = await this.#names.stream(signalStream(wait.signal.event, keyFor(run, wait)));
      const join = { type: 'join', runId, callId, definition, until: wait.until } as const;
      joined = { stream, state: (await this.#journal.execute(stream, join)).state };
    } catch (error) {
      if (!(error instanceof ExpressionError) && refusalKind(error) !== 'rejected') throw error;
      return this.#fail(run, wait, `This call cannot wait: ${messageOf(error)}`);
    }
    if (await this.#settle(run, callId, joined, lookedAt))
      await this.#journal.execute(joined.stream, { type: 'leave', callIds: [callId] });
  }

  async leave({ callId, event, key }: OpenWait): Promise<void> {
    if (event !== undefined && key !== undefined)
      await this.#journal.execute(await this.#names.stream(signalStream(event, key)), {
        type: 'leave',
        callIds: [callId],
      });
  }

  /** Stores a signal unless it is kept already, and gives its place in the stream. */
  async receive(stream: string, command: SignalCommand & { type: 'receive' }): Promise<number> {
    const { state } = await this.#journal.execute(stream, command);
    const kept = state.signals.find(({ id }) => id === command.id);
    if (kept === undefined) throw new Error(`${stream} has lost the signal that it took.`);
    return kept.seq;
  }

  async received(stream: string, seq: number): Promise<Received> {
    const {
      events: [event],
      marker,
    } = await readEvents(this.#log.store, signalEvent, { stream, from: seq, limit: 1 });
    if (marker)
      throw new RefusedError(refuse('gone', 'This signal was erased, with the runs that it answered.'));
    if (event?.type !== 'signal_received') throw new Error(`Event ${seq} of ${stream} is no signal.`);
    return event;
  }

  /** Takes signals to some of the calls that are owed one, and says whether the sweep must go on with others. */
  async deliver(stream: string): Promise<Wakeup> {
    const { state, head } = await this.#journal.load(stream);
    const owed = state.waiters.filter((it) => it.owed);
    const page = owed.slice(0, WAITERS_AT_ONCE);
    const results = await Promise.allSettled(page.map((it) => this.#tell(it, { stream, state })));
    const callIds = results.flatMap((it) => (it.status === 'fulfilled' ? it.value : []));
    if (callIds.length > 0) await this.#journal.execute(stream, { type: 'leave', callIds });
    const failure = results.find((it) => it.status === 'rejected');
    if (failure) throw failure.reason;
    return { seq: head.seq, at: owed.length > callIds.length ? this.#log.clock.now() : 'never' };
  }

  /** Gives the call's id once it needs no more telling. */
  async #tell({ runId, callId }: Waiter, from: Found): Promise<string[]> {
    const isGone = !(await this.#runs.kept(runId));
    return isGone || (await this.#settle((await this.#runs.cached(runId)).state, callId, from, 0))
      ? [callId]
      : [];
  }

  /** Whether the call has its answer. Each further turn of the loop is for a signal that a call beside it took first. */
  async #settle(
    known: RunState,
    callId: string,
    { stream, state }: Found,
    lookedAt: number,
  ): Promise<boolean> {
    for (let run = known, wait = waitOf(run, callId); wait; wait = waitOf(run, callId)) {
      const chosen = signalFor(run, wait, state);
      const event = chosen && (await this.received(stream, chosen.signal.seq));
      const found = event && {
        id: event.id,
        by: event.by,
        receivedAt: event.at,
        data: event.data,
        isOwed: chosen.isOwed,
      };
      const command = { type: 'follow_wait', callId, key: keyFor(run, wait), lookedAt, found } as const;
      run = (await this.#runs.execute(run.summary.runId, command)).state;
      if (!found) return waitOf(run, callId) === undefined;
    }
    return true;
  }

  async #fail({ summary }: RunState, { call }: Wait, error: string): Promise<void> {
    await this.#runs.execute(summary.runId, {
      type: 'record_outcome',
      callId: call.callId,
      attempt: call.attempts.length,
      claimant: LEDGER,
      outcome: { status: 'failed', error, transient: false },
    });
  }
}

function keyFor({ input }: RunState, { call, signal, started }: Wait): string {
  if (started?.key !== undefined) return started.key;
  const key = keyOf(signal?.key ?? '', { args: call.judgedArgs, input });
  if (hasPlaceholder(key)) throw new ExpressionError('its key is masked, so no signal would match it');
  return key;
}
