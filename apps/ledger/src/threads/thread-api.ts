import {
  TOPICS,
  unlessGone,
  type QueueEvent,
  type ReplyOf,
  type RequestOf,
  type ThreadPage,
  type Turn,
} from '@belay/contracts';
import {
  isFinal,
  liveStepOf,
  resolveRunEvents,
  runStream,
  threadStream,
  turnOf,
  turnOrderView,
  turnView,
  type ResolvedRunEvent,
  type RunState,
  type TurnState,
} from '@belay/core';
import { Journal, type Log } from '@belay/journal';
import type { Platform } from '@belay/service';
import type { Admission } from '../admission/admission.ts';
import type { Queues } from '../queues/queues.ts';
import { noSuchRun, type Runs } from '../runs/runs.ts';
import type { Names } from '../store/names.ts';

/** A page passes this by one turn at most, and so fits one message on the bus. */
const PAGE_LENGTH = 4_000_000;

interface Dependencies {
  readonly platform: Platform;
  readonly log: Log;
  readonly names: Names;
  readonly runs: Runs;
  readonly queues: Queues;
  readonly admission: Admission;
}

/** Conversations as their customers see them. They are folded from the streams, so no list has to catch up. */
export class ThreadApi {
  readonly #deps: Dependencies;
  readonly #orders: Journal<readonly string[], never, QueueEvent>;
  readonly #turns: Journal<TurnState | undefined, never, ResolvedRunEvent>;

  constructor(deps: Dependencies) {
    const { log, runs } = deps;
    this.#deps = deps;
    this.#orders = new Journal(log, turnOrderView);
    this.#turns = new Journal(log, turnView, { resolve: (events) => resolveRunEvents(events, runs.sources) });
    runs.onCommit((before, { state }) => this.#announce(before, state));
  }

  async checkSession({
    definition,
    thread,
    guest,
  }: RequestOf<'check_session'>): Promise<ReplyOf<'check_session'>> {
    await this.#deps.admission.check(definition, thread, guest);
    return {};
  }

  async find({ definition, intentId }: RequestOf<'find_turn'>): Promise<ReplyOf<'find_turn'>> {
    return { runId: await this.#deps.names.runIdOf(definition, intentId) };
  }

  async page({ limit, cursor, order, ...request }: RequestOf<'read_thread'>): Promise<ThreadPage> {
    const stream = await this.#deps.names.stream(threadStream(request.definition, request.thread));
    const { state: runIds } = await this.#orders.load(stream);
    await this.#admit(request);
    const isForward = order === 'oldest';
    const isAtEnd = (place: number): boolean => (isForward ? place >= runIds.length : place <= 0);
    const turns: Turn[] = [];
    // A cursor is the place between two turns.
    let place = Math.min(Number(cursor ?? (isForward ? 0 : Infinity)), runIds.length);
    for (let length = 0; !isAtEnd(place) && turns.length < limit && length < PAGE_LENGTH;) {
      const state = await this.#load(runIds[isForward ? place++ : --place] ?? '').catch(unlessGone);
      if (state === undefined || state.thread === null) continue;
      const turn = await turnOf(state, (child) => this.#load(child));
      turns.push(turn);
      length += JSON.stringify(turn).length;
    }
    return { turns: isForward ? turns : turns.toReversed(), nextCursor: isAtEnd(place) ? null : `${place}` };
  }

  async turn({ runId, ...request }: RequestOf<'read_turn'>): Promise<ReplyOf<'read_turn'>> {
    const state = await this.#load(runId);
    if (state.definition.name !== request.definition || state.thread !== request.thread)
      throw noSuchRun(runId);
    await this.#admit(request);
    const turn = await turnOf(state, (child) => this.#load(child));
    const isMoving = turn.status === 'queued' ? await this.#lineMoves(request) : turn.status === 'running';
    return { turn, liveStep: liveStepOf(state), isMoving };
  }

  /** Call it after the read: a thread that was free before may have been taken since. */
  async #admit({ definition, thread, guest }: Omit<RequestOf<'read_turn'>, 'runId'>): Promise<void> {
    if (guest) await this.#deps.admission.check(definition, thread, guest);
  }

  /** A confirmation holds up no message, since the message withdraws it. */
  async #lineMoves({ definition, thread }: { definition: string; thread: string }): Promise<boolean> {
    const [first] = (await this.#deps.queues.load(threadStream(definition, thread))).line;
    return first === undefined || (await this.#read(first).catch(unlessGone))?.status !== 'waiting';
  }

  async #read(runId: string): Promise<Turn> {
    return turnOf(await this.#load(runId), (child) => this.#load(child));
  }

  async #load(runId: string): Promise<TurnState> {
    const known = this.#turns.inMemory(runStream(runId))?.state;
    const state = known && isFinal(known) ? known : (await this.#turns.load(runStream(runId))).state;
    if (state === undefined) throw noSuchRun(runId);
    return state;
  }

  /** Tells open pages that a turn has begun, paused, gone on or ended, or that a call which outlived it has moved. */
  #announce(before: RunState | undefined, { summary, stage }: RunState): void {
    if (summary.thread === null || before === undefined) return;
    const hasBegun = before.stage === 'queued' && stage !== 'queued';
    if (hasBegun || before.summary.pending !== undefined || before.summary.status !== summary.status)
      this.#deps.platform.bus.broadcast(TOPICS.turns(threadStream(summary.definition, summary.thread)), {});
  }
}
