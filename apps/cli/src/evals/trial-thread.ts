// Holds a case's conversation with a trial's ledger, as the customer and as the staff.
import { randomUUID } from 'node:crypto';
import { ADMIN_ACTOR, hasEnded, LIMITS, TOPICS, type Actor, type Approval } from '@belay/contracts';
import { isOver, isQueued, owedSequel, pendingApprovalOf, type RunState } from '@belay/core';
import type { EvalCase } from '@belay/definitions';
import { ConversationReader, scopeOf, type RunSource, type Scope } from '@belay/policy';
import { LedgerClient, RunReader, sleep, type Platform } from '@belay/service';
import { TrialError } from './trial-error.ts';

/** For news of a run that has started since the last look. */
const LOOK_AGAIN_MS = 50;
const OPEN_ENDED = { patienceMs: Infinity };

/** The store holds this conversation and nothing else, so its list of runs names every turn, child and undo. */
export class TrialThread {
  readonly #case: EvalCase;
  readonly #platform: Platform;
  readonly #signal: AbortSignal;
  readonly #ledger: LedgerClient;
  readonly #source: RunSource;
  readonly #customer: Actor;
  readonly #runs = new Map<string, RunState>();
  #votes = 0;

  constructor(evalCase: EvalCase, platform: Platform, signal: AbortSignal) {
    this.#case = evalCase;
    this.#platform = platform;
    this.#signal = signal;
    this.#ledger = new LedgerClient(platform);
    this.#source = new RunReader(this.#ledger, platform.clock).fromStore(OPEN_ENDED);
    this.#customer = { ...ADMIN_ACTOR, name: evalCase.requester };
  }

  /** Oldest first. */
  get runs(): RunState[] {
    return [...this.#runs.values()];
  }

  /** The runs that answer the customer, or tell them of a result. */
  get turns(): RunState[] {
    return this.runs.filter(({ summary }) => summary.parentRunId === null && summary.undoOf === undefined);
  }

  /** Resolves once all that the turn set going has ended, or with the approval that the case leaves undecided. */
  async take(turn: EvalCase['turns'][number]): Promise<Approval | undefined> {
    const { agent: definition, input } = this.#case;
    const [text, call] = typeof turn === 'string' ? [turn] : [turn.tool, turn];
    const intent = { definition, id: randomUUID(), intent: text, input, thread: 'trial' };
    const { runId } = await this.#ledger.ask('submit', { intent, call, actor: this.#customer });
    for (;;) {
      if (await this.#lookOrWait(runId)) return undefined;
      const approval = await this.#dueApproval();
      if (approval && !(await this.#decide(approval))) return approval;
    }
  }

  /** What a check would see at the end of `turn`. */
  async scopeAt(turn: RunState): Promise<Scope> {
    const whole = await new ConversationReader().read(turn, 'whole', this.#source);
    return scopeOf(whole, undefined, this.#platform.clock.now());
  }

  /** So that a store which is kept holds no open run. */
  async cancelRest(): Promise<void> {
    for (const { summary } of this.runs.filter((run) => !isOver(run)))
      await this.#ledger.ask('cancel', {
        runId: summary.runId,
        actor: this.#customer,
        reason: 'The trial ended.',
      });
  }

  /** Gives whether everything has ended. If not, and nobody is waited for, it pauses until there may be news. */
  async #lookOrWait(turnId: string): Promise<boolean> {
    const { bus, clock } = this.#platform;
    this.#signal.throwIfAborted();
    const news = new AbortController();
    const open = this.runs.filter((run) => !isOver(run)).map(({ summary }) => summary.runId);
    const listeners = [...new Set([turnId, ...open])].map((id) =>
      bus.listen(TOPICS.settled(id), () => news.abort()),
    );
    try {
      if (await this.#look()) return true;
      if (this.#awaitedApproval() === undefined) await sleep(clock, LOOK_AGAIN_MS, news.signal);
      return false;
    } finally {
      await Promise.all(listeners.map((it) => it.stop()));
    }
  }

  async #look(): Promise<boolean> {
    const { runs: listed, nextCursor } = await this.#ledger.ask('list_runs', { limit: LIMITS.pageItems });
    if (nextCursor !== null) throw new TrialError(`The trial started more than ${LIMITS.pageItems} runs.`);
    const isDone = (run: RunState | undefined): boolean =>
      run !== undefined && isOver(run) && !owedSequel(run);
    for (const { runId } of listed.toReversed().filter((it) => !isDone(this.#runs.get(it.runId)))) {
      const run = await this.#source.read(runId);
      if (run) this.#runs.set(runId, run);
    }
    // A run that has ended since the list was read may have started another, which the list lacks.
    return (
      listed.every(({ status, pending }) => hasEnded(status) && pending === undefined) &&
      this.runs.every((run) => isDone(run) && run.sequels.every(({ sequelId }) => this.#runs.has(sequelId)))
    );
  }

  /** People answer only once no run moves, so that a decision never races the reply which says that it is pending. */
  #awaitedApproval(): string | undefined {
    if (this.runs.some((run) => run.summary.status === 'running' && !isQueued(run))) return undefined;
    return this.runs.flatMap(({ calls }) => calls.flatMap((call) => pendingApprovalOf(call) ?? []))[0];
  }

  async #dueApproval(): Promise<Approval | undefined> {
    const approvalId = this.#awaitedApproval();
    return approvalId === undefined ? undefined : this.#ledger.ask('read_approval', { approvalId });
  }

  async #decide({ approvalId, kind, tool, reason, quorums = [] }: Approval): Promise<boolean> {
    if (kind === 'uncertain') throw new TrialError(`The effect of ${tool} is unknown. ${reason}`);
    const { approvals, confirmations = approvals } = this.#case;
    const decision = kind === 'confirm' ? confirmations : approvals;
    if (decision === undefined) return false;
    // A new person for each vote, who holds every role that is asked for.
    const name = `approver ${++this.#votes}`;
    const roles = quorums.flatMap(({ by }) =>
      by === undefined ? [] : { name: by, scopes: ['approvals:decide'] },
    );
    const actor = kind === 'confirm' ? this.#customer : { name, roles };
    await this.#ledger.ask('decide_approval', { approvalId, actor, decision: { decision } });
    return true;
  }
}
