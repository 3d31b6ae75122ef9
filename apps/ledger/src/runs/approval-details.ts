// What a person needs in order to understand an approval, read from its run.
import {
  LIMITS,
  named,
  shorten,
  unlessGone,
  type Approval,
  type ApprovalDetails,
  type EventOf,
  type LeadUp,
  type RunEvent,
} from '@belay/contracts';
import { boundNames, describeWrite, findCall } from '@belay/core';
import { plainReasons } from './plain-reasons.ts';
import type { LoadedRun, Runs } from './runs.ts';

type Spoken = LeadUp['conversation'][number];

export async function readDetails(
  runs: Runs,
  approval: Approval,
  withLeadUp: boolean,
): Promise<ApprovalDetails> {
  const run = await runs.load(approval.runId);
  const events = await eventsBefore(runs, run, approval);
  const { definition } = run.state.pinned;
  const tool = named(definition.tools, approval.tool);
  const call = findCall(run.state, approval.callId);
  return {
    description: tool?.description ?? '',
    input: tool?.input ?? {},
    bound: call ? boundNames(definition, { ...call, tool: approval.tool }) : [],
    ...(named(definition.grants, approval.tool)?.spend[0] && { spends: true }),
    reasons: plainReasons(approval.reason),
    earlierEdit: earlierEditIn(events),
    ...(withLeadUp && { leadUp: await readLeadUp(runs, run, events) }),
  };
}

/** The run's steps up to an approval, and the events of its call. */
async function eventsBefore(
  runs: Runs,
  run: LoadedRun,
  { approvalId, callId }: Approval,
): Promise<RunEvent[]> {
  const events: RunEvent[] = [];
  for await (const event of eventsOf(runs, run)) {
    if (event.type === 'approval_requested' && event.approvalId === approvalId) break;
    if (event.type === 'reasoning' || ('callId' in event && event.callId === callId)) events.push(event);
  }
  return events;
}

function earlierEditIn(events: readonly RunEvent[]): ApprovalDetails['earlierEdit'] {
  const edits: ApprovalDetails['earlierEdit'][] = [];
  let asked: EventOf<'approval_requested'> | undefined;
  for (const event of events) {
    if (event.type === 'approval_requested') asked = event;
    // Arguments that were too large for their event are not there to compare.
    if (event.type === 'approval_decided' && event.args)
      edits.push(
        asked && !asked.refs?.['args'] ? { by: event.by ?? '', proposedArgs: asked.args } : undefined,
      );
    if (event.type === 'permission_check' && event.undoesEdit) edits.pop();
    if (event.type === 'fallback_selected') edits.length = 0;
  }
  return edits.at(-1);
}

async function readLeadUp(runs: Runs, run: LoadedRun, events: readonly RunEvent[]): Promise<LeadUp> {
  const steps = events.filter((event) => event.type === 'reasoning');
  const step = steps.pop();
  return {
    requester: run.state.summary.requester,
    thread: run.state.summary.thread ?? undefined,
    ...(await readConversation(runs, run)),
    earlierCalls: [...new Set(steps.flatMap(({ calls }) => calls.map(({ tool }) => tool)))],
    reasoning: shorten(step ? reasoningOf(step) : purposeIn(events), LIMITS.leadUpLength),
    said: shorten(step?.text ?? '', LIMITS.leadUpLength),
  };
}

/** An undo has no model whose reasoning could say what its call is for. */
function purposeIn(events: readonly RunEvent[]): string {
  const undoes = events.find((event) => event.type === 'undo_proposed')?.undoes;
  return undoes ? `No model proposed this call. It undoes ${describeWrite(undoes)}: ${undoes.args}` : '';
}

/** Where a provider wants its reasoning back, the event holds that in the provider's form, and its start in `summary`. */
function reasoningOf({ thinking, echo, summary, text, calls }: EventOf<'reasoning'>): string {
  if (thinking !== undefined || echo === undefined) return thinking ?? '';
  const otherwise = text.trim() || calls.map(({ tool }) => `Calls ${tool}.`).join(' ');
  return otherwise.startsWith(summary.replace(/…$/, '')) ? '' : summary;
}

async function readConversation(
  runs: Runs,
  run: LoadedRun,
): Promise<Pick<LeadUp, 'conversation' | 'partial'>> {
  const conversation = await askedIn(runs, run);
  let { after } = run.state;
  for (let turns = 0; after !== null && turns < LIMITS.leadUpTurns; turns++) {
    const earlier: LoadedRun | undefined = await runs.load(after).catch(unlessGone);
    if (earlier === undefined) break;
    conversation.unshift(...(await askedIn(runs, earlier)), ...answeredIn(earlier));
    ({ after } = earlier.state);
  }
  return { conversation, ...(after !== null && { partial: true }) };
}

/** Nobody spoke in a turn that a call's result began, or that takes up an earlier one. */
async function askedIn(runs: Runs, run: LoadedRun): Promise<Spoken[]> {
  if (run.state.resumed) return [];
  for await (const event of eventsOf(runs, run)) {
    if (event.type === 'run_started' && (event.resultOf ?? event.undoOf)) break;
    if (event.type !== 'user_intent') continue;
    const { runId, at, intent, attachments } = event;
    const role = run.state.origin.parent ? 'parent' : 'user';
    return [
      { runId, role, at, text: shorten(intent, LIMITS.leadUpLength), attachments: attachments?.slice() },
    ];
  }
  return [];
}

/** The outcome of a run that did not complete is Belay's account of why, and no words of the agent. */
function answeredIn({ state }: LoadedRun): Spoken[] {
  const { runId, status, outcome, endedAt } = state.summary;
  if (state.undo || status !== 'completed' || !outcome || endedAt === null) return [];
  return [{ runId, role: 'assistant', at: endedAt, text: shorten(outcome, LIMITS.leadUpLength) }];
}

async function* eventsOf(runs: Runs, run: LoadedRun): AsyncGenerator<RunEvent> {
  for (let from = 0; from <= run.head.seq;) {
    const page = await runs.events(run, from);
    if (page.length === 0) return;
    yield* page;
    from += page.length;
  }
}
