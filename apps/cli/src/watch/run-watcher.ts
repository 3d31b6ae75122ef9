import {
  hasEnded,
  type Approval,
  type ApprovalDecision,
  type EventOf,
  type RunEvent,
} from '@belay/contracts';
import { BelayError, type BelayClient, type Trajectory } from '@belay/sdk';
import { print } from '../terminal/output.ts';
import { discardTypeAhead } from '../terminal/question.ts';
import { safeLine } from '../terminal/safe-text.ts';
import { formatCall, type PendingCall } from '../views/approval.ts';
import { askDecision } from './ask-decision.ts';
import { pendingApprovals, whole } from './run-log.ts';

export interface WatchOptions {
  readonly runId: string;
  /** Gets each event once, in order. */
  readonly onEvent: (event: RunEvent) => void;
  /** Whether a person is there to decide on calls. */
  readonly interactive: boolean;
  /** Cancels the run. */
  readonly interrupted: AbortSignal;
}

/** Refusals of a decision that leave something to show or to ask again. */
const REFUSED_DECISION = new Set([400, 403, 409, 413, 422]);

/** A command that has its own runtime would cut such a call off by ending. */
function hasMovingCall({ pending, events }: Trajectory): boolean {
  return pending !== undefined && !events.findLast((event) => event.type === 'pending_waiting')?.waitingFor;
}

/** Stays with a run until it ends, or waits for something that nobody here can give. */
export class RunWatcher {
  readonly #client: BelayClient;
  readonly #options: WatchOptions;
  #lastSeq = -1;

  constructor(client: BelayClient, options: WatchOptions) {
    this.#client = client;
    this.#options = options;
  }

  /** Each turn takes a new event or an answer from the user, so the run's own limits bound this. */
  async watch(): Promise<Trajectory> {
    const { runId, interactive, interrupted } = this.#options;
    let run = await this.#catchUp();
    while (!hasEnded(run.status) || hasMovingCall(run)) {
      if (interrupted.aborted) {
        await this.#client.cancelRun(runId);
        return this.#catchUp();
      }
      const [request] = run.waitingFor === 'approval' ? pendingApprovals(run.events) : [];
      if (run.status !== 'waiting') await this.#followUntilItRests();
      else if (!interactive || !request || (await this.#attend(request)) === 'later') return run;
      run = await this.#catchUp();
    }
    return run;
  }

  async #catchUp(): Promise<Trajectory> {
    const run = await this.#client.readRun(this.#options.runId);
    for (const event of run.events) this.#take(event);
    return run;
  }

  #take(event: RunEvent): void {
    if (event.seq <= this.#lastSeq) return;
    this.#lastSeq = event.seq;
    this.#options.onEvent(event);
  }

  async #followUntilItRests(): Promise<void> {
    const { runId, interrupted: signal } = this.#options;
    try {
      for await (const event of this.#client.followRun(runId, { after: this.#lastSeq, signal })) {
        this.#take(event);
        if (['run_waiting', 'pending_waiting', 'pending_closed'].includes(event.type)) return;
      }
    } catch (error) {
      if (!signal.aborted) throw error;
    }
  }

  /** Asks the user, but takes the question back if the run moves on: someone else may decide first. */
  async #attend(request: EventOf<'approval_requested'>): Promise<'later' | 'look again'> {
    const call = await this.#current(request);
    if (call.barred !== undefined || call.voted) {
      print('', formatCall(call));
      return 'later';
    }
    const moot = new AbortController();
    const signal = AbortSignal.any([moot.signal, this.#options.interrupted]);
    const withdraw = (): void => moot.abort();
    const news = this.#nextEvent(signal);
    void news.then(withdraw, withdraw);

    await discardTypeAhead();
    if (!signal.aborted) print('', formatCall(call), '');
    const decision = await askDecision(call, signal);
    const decidedElsewhere = signal.aborted;
    withdraw();
    await news;
    if (decision) await this.#send(call.approvalId, { ...decision, seen: call.laterMessages?.at(-1)?.id });
    else if (!decidedElsewhere) return 'later';
    print('');
    return 'look again';
  }

  /** Only the approval itself has the votes and later messages, and not every key that watches a run may read it. */
  async #current(request: EventOf<'approval_requested'>): Promise<PendingCall & Pick<Approval, 'voted'>> {
    try {
      return await this.#client.readApproval(request.approvalId);
    } catch (error) {
      if (!(error instanceof BelayError && error.status === 403)) throw error;
      return whole(this.#client, request);
    }
  }

  /** Settles when something happens in the run, or `signal` aborts. */
  async #nextEvent(signal: AbortSignal): Promise<void> {
    try {
      await this.#client.followRun(this.#options.runId, { after: this.#lastSeq, signal }).next();
    } catch (error) {
      if (!signal.aborted) throw error;
    }
  }

  async #send(approvalId: string, decision: ApprovalDecision): Promise<void> {
    try {
      await this.#client.decide(approvalId, decision);
    } catch (error) {
      if (!(error instanceof BelayError && REFUSED_DECISION.has(error.status ?? 0))) throw error;
      print(safeLine(error.message));
    }
  }
}
