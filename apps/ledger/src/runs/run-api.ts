import {
  isGone,
  isWithin,
  named,
  refuse,
  RefusedError,
  runIdOfApproval,
  shorten,
  wellFormed,
  type Actor,
  type Approval,
  type Intent,
  type ReplyOf,
  type RequestOf,
  type Summary,
} from '@belay/contracts';
import { blockerOf, findCall, identityOf, messagesNoted, ownerOf, type RunState } from '@belay/core';
import { judgeEdit, spendIfApproved } from '@belay/policy';
import type { Platform } from '@belay/service';
import type { Lookups } from '../projections/lookups.ts';
import type { Applicant, Admission } from '../admission/admission.ts';
import type { Budgets } from '../budgets/budgets.ts';
import type { Runs } from './runs.ts';
import { loadOwned } from './may-steer.ts';
import { readDetails } from './approval-details.ts';
import { readCall } from './mcp-answers.ts';
import type { Control } from '../control/control.ts';
import type { Conversations } from '../conversations/conversations.ts';
import type { Successors } from './successors.ts';
import type { Capacity } from '../admission/capacity.ts';
import type { Messages } from '../queues/messages.ts';
import type { QueueLimit } from '../queues/queue-limit.ts';
import type { Names } from '../store/names.ts';

interface Dependencies {
  readonly platform: Platform;
  readonly lookups: Lookups;
  readonly control: Control;
  readonly names: Names;
  readonly runs: Runs;
  readonly successors: Successors;
  readonly conversations: Conversations;
  readonly admission: Admission;
  readonly capacity: Capacity;
  readonly queueLimit: QueueLimit;
  readonly messages: Messages;
  readonly budgets: Budgets;
}

/** What people ask of runs and their approvals. */
export class RunApi {
  readonly #deps: Dependencies;

  constructor(deps: Dependencies) {
    this.#deps = deps;
  }

  /** A resend is answered by the latest retry of its run, since that is where the intent now stands. */
  async submit(applicant: Applicant): Promise<Summary> {
    const { admission, names, runs } = this.#deps;
    const { intent } = applicant;
    const isResend = async (): Promise<boolean> => runs.exists(await names.runId(applicant));
    let { summary } = await this.withRoom(intent, () => admission.admit(applicant), isResend);
    while (summary.retriedBy !== undefined) ({ summary } = (await runs.load(summary.retriedBy)).state);
    return summary;
  }

  /** Throws `RefusedError` in place of `admit` if the store, or a queue that the intent would join, is full. */
  async withRoom(
    intent: Pick<Intent, 'definition' | 'thread'>,
    admit: () => Promise<RunState>,
    isResend: () => Promise<boolean>,
  ): Promise<RunState> {
    const { capacity, queueLimit } = this.#deps;
    const queueFull = await queueLimit.obstacle(intent);
    const { refusal } = capacity;
    const obstacle = refusal ? new RefusedError(refusal) : queueFull;
    if (obstacle === undefined) return capacity.fill(admit);
    // A resend takes no room, and a refusal would tell its sender that the run does not exist.
    if (await isResend()) return admit();
    throw obstacle;
  }

  async cancel({ runId, within, actor, reason, unlessEnded }: RequestOf<'cancel'>): Promise<Summary> {
    const { runs, control } = this.#deps;
    await loadOwned(runs, control, { runId, within, actor }, 'cancelling');
    const sentence = `Cancelled by ${actor.name}${reason ? `: ${reason}` : '.'}`;
    return (await runs.execute(runId, { type: 'cancel', reason: sentence, unlessEnded })).state.summary;
  }

  async summary({ runId, within }: RequestOf<'read_summary'>): Promise<Summary> {
    return this.#explained((await this.#deps.runs.load(runId, within)).state);
  }

  #explained(state: RunState): Summary {
    const { clock, attendance } = this.#deps.platform;
    const blockedBy = blockerOf(state, clock.now(), (task) => attendance?.missingFor(task));
    return blockedBy ? { ...state.summary, blockedBy } : state.summary;
  }

  call(request: RequestOf<'read_call'>): Promise<ReplyOf<'read_call'>> {
    return readCall(this.#deps.runs, request);
  }

  async events(request: RequestOf<'read_events'>): Promise<ReplyOf<'read_events'>> {
    const { runId, within, from, cachedBy, mostBytes } = request;
    const { runs, platform } = this.#deps;
    const fromCache = cachedBy === platform.bus.id && within === undefined;
    const run = await (fromCache ? runs.cached(runId) : runs.load(runId, within));
    const events = [...(await runs.events(run, from, mostBytes))];
    const { head, bytes, state } = run;
    return { events, lastSeq: head.seq, streamBytes: bytes, summary: this.#explained(state) };
  }

  moreEvents({ runId, ...page }: RequestOf<'read_more_events'>): Promise<ReplyOf<'read_more_events'>> {
    return this.#deps.runs.storedEvents(runId, page);
  }

  /** For workers in this process: the state that they would fold from `events`. */
  async folded(runId: string): Promise<RunState> {
    return (await this.#deps.runs.cached(runId)).state;
  }

  async content({ runId, within, hash }: RequestOf<'read_content'>): Promise<string> {
    const { runs } = this.#deps;
    return runs.content(await runs.load(runId, within), hash);
  }

  async contentChunk({
    index,
    ...request
  }: RequestOf<'read_content_chunk'>): Promise<ReplyOf<'read_content_chunk'>> {
    if (index === 0) await this.content(request);
    return this.#deps.runs.contentChunk(request.hash, index);
  }

  async approval({ approvalId, within, viewer, onlyConfirm }: RequestOf<'read_approval'>): Promise<Approval> {
    const approval = await this.#deps.lookups.approval(approvalId, viewer);
    if (
      onlyConfirm &&
      !(approval?.kind === 'confirm' && viewer && (await this.#speaksForCustomer(approval, viewer.actor)))
    )
      throw new RefusedError(
        refuse(
          'forbidden',
          `${viewer?.actor.name} lacks the scope approvals:decide, which all but their own confirmations need.`,
        ),
      );
    if (approval && isWithin(within, approval.definition)) return approval;
    await this.#deps.runs.load(runIdOfApproval(approvalId), within).catch((error: unknown) => {
      if (isGone(error)) throw error;
    });
    throw new RefusedError(
      refuse('not_found', `There is no approval ${JSON.stringify(shorten(approvalId, 64))}.`),
    );
  }

  /** Only a warning, since nothing is held for a call that waits. It has no figures: not every approver may read those. */
  async approvalWithWarning(request: RequestOf<'read_approval'>): Promise<Approval> {
    const { runs, conversations, budgets, platform } = this.#deps;
    const approval = await this.approval(request);
    const { runId, callId, tool, kind, status } = approval;
    // A read with no viewer is Belay's own, and shows nobody the warning.
    if (request.viewer === undefined || kind !== 'review' || status !== 'pending') return approval;
    const { state } = await runs.load(runId);
    const call = findCall(state, callId);
    if (call === undefined || !named(state.pinned.definition.grants, tool)?.spend[0]) return approval;
    const relatives = await conversations.relativesFor(runId, callId);
    for (const spend of spendIfApproved({ ...state, relatives }, call, platform.clock.now())) {
      if (await budgets.shortfallOf(state, spend))
        return { ...approval, overBudget: `The budget ${spend.budget} has too little left.` };
    }
    return approval;
  }

  async #speaksForCustomer({ runId }: Approval, actor: Actor): Promise<boolean> {
    const { runs, messages } = this.#deps;
    const [{ state }, identity] = [await runs.cached(runId), identityOf(actor)];
    return ownerOf(state) === identity || (await messages.ownerOfThread(state)) === identity;
  }

  async approvalDetails(
    request: RequestOf<'read_approval_details'>,
  ): Promise<ReplyOf<'read_approval_details'>> {
    return readDetails(this.#deps.runs, await this.approval(request), request.withLeadUp);
  }

  async decideApproval({
    decision,
    requestId,
    actor,
    ...which
  }: RequestOf<'decide_approval'>): Promise<Approval> {
    const { runs, successors, conversations } = this.#deps;
    const [{ approvalId }, viewer] = [which, { actor }];
    // Whatever the run has noted by now is in the list that is read next. An id that is wrong is reported by that read.
    const noted = await runs.cached(runIdOfApproval(approvalId)).then(
      ({ state }) => messagesNoted(state),
      () => [],
    );
    const approval = await this.approval({ ...which, viewer });
    const { runId, callId, kind, barred, laterMessages = [] } = approval;
    const ownsThread =
      kind === 'confirm' && barred !== undefined && (await this.#speaksForCustomer(approval, actor));
    const listed = laterMessages.map(({ id }) => id);
    const later = { newest: listed.at(-1), known: [...noted, ...listed] };
    const edit = decision.args && wellFormed(decision.args);
    const successor = edit && (await successors.of(runId));
    const relatives = edit && (await conversations.relativesFor(runId, callId, successor));
    const command = {
      type: 'decide_approval',
      approvalId,
      actor,
      requestId,
      later,
      ownsThread,
      ...decision,
    } as const;
    await runs.execute(runId, (run, now) => {
      const call = findCall(run, callId);
      return edit && call
        ? { ...command, editVerdict: judgeEdit({ ...run, relatives }, call, edit, now, successor, actor) }
        : command;
    });
    return this.approval({ approvalId, viewer });
  }
}
