// A run's events as a story: what a person needs to read, in the order in which it happened.
import type { EventOf, JsonObject, RunEvent, RunStatus, WaitingFor } from '@belay/contracts';
import { noteOf, type Note } from './notes.ts';

/** One call of the model. A step whose first attempt fails has several. */
export interface Step {
  readonly kind: 'step';
  readonly event: EventOf<'reasoning' | 'model_failed'>;
  readonly model: string;
  cost?: EventOf<'cost'>;
}

/** What happened to a call before the story turned to something else. What follows that is another part. */
export interface Call {
  readonly kind: 'call';
  /** The first event of this part. */
  readonly event: RunEvent;
  readonly callId: string;
  readonly tool: string;
  readonly continued: boolean;
  args: JsonObject;
  verdict?: EventOf<'permission_check'>;
  result?: EventOf<'tool_result'>;
  called?: EventOf<'tool_called'>;
  /** The approval that it waits for now. */
  approval?: EventOf<'approval_requested'> | undefined;
  childWaitsFor?: WaitingFor | null;
  readonly notes: Note[];
}

export interface End {
  readonly kind: 'end';
  readonly event: EventOf<'run_ended'>;
}

export type Entry = Step | Call | Note | End;

export interface Story {
  readonly entries: Entry[];
  status: RunStatus;
  waitingFor: WaitingFor | null;
  tokens: number;
  usd: number | null;
  started?: EventOf<'run_started'>;
  intent?: EventOf<'user_intent'>;
  ended?: EventOf<'run_ended'>;
  /** It has ended, and none of its calls is pending. */
  isOver?: true;
}

/** A run's pending calls go on after its `run_ended`. */
export function endsRun(event: RunEvent): boolean {
  return event.type === 'run_ended' ? !event.pending : event.type === 'pending_closed' && event.last === true;
}

/** These show in a call's card, though they have no note. */
const SHOWN = new Set(['permission_check', 'tool_called', 'tool_result']);

export function tellStory(events: readonly RunEvent[]): Story {
  const story: Story = { entries: [], status: 'running', waitingFor: null, tokens: 0, usd: 0 };
  /** The latest part of each call. */
  const calls = new Map<string, Call>();
  /** The parts that only other calls follow. To add to an earlier one would put an event above what came before it. */
  const current = new Set<Call>();
  let model = '';
  let step: Step | undefined;

  function tell(entry: Exclude<Entry, Call>): void {
    story.entries.push(entry);
    current.clear();
  }

  function partOf(event: RunEvent, callId: string, tool: string, isShown: boolean): Call {
    const last = calls.get(callId);
    if (last && (current.has(last) || !isShown)) return last;
    const call: Call = { kind: 'call', event, callId, tool, args: {}, notes: [], continued: !!last };
    const part = last ? { ...call, tool: last.tool, args: last.args, approval: last.approval } : call;
    if (last) [last.approval, last.childWaitsFor] = [undefined, null];
    calls.set(callId, part);
    current.add(part);
    story.entries.push(part);
    return part;
  }

  for (const event of events) {
    total(story, event);
    const note = noteOf(event);
    if ('callId' in event) {
      const isShown = note !== undefined || SHOWN.has(event.type);
      const call = partOf(event, event.callId, 'tool' in event ? event.tool : '', isShown);
      advance(call, event);
      if (note) call.notes.push(note);
    } else if (note) tell(note);
    else if (event.type === 'run_ended') tell({ kind: 'end', event });
    else if (event.type === 'model_selected') ({ model } = event);
    else if (event.type === 'model_failed') tell((step = { kind: 'step', event, model: event.model }));
    else if (event.type === 'reasoning') {
      tell((step = { kind: 'step', event, model }));
      for (const { callId, tool, args } of event.calls) partOf(event, callId, tool, true).args = args;
    } else if (event.type === 'cost' && step && isCostOf(step, event)) step.cost = event;
  }
  return story;
}

function isCostOf({ event }: Step, { step, wasted, childRunId }: EventOf<'cost'>): boolean {
  if (event.type === 'model_failed') return wasted === event.answerId;
  return step === event.step && !wasted && !childRunId;
}

/** The first call of the model in each step. */
export function stepsOf({ entries }: Story): Map<number, Step> {
  const steps = new Map<number, Step>();
  for (const entry of entries)
    if (entry.kind === 'step' && !steps.has(entry.event.step)) steps.set(entry.event.step, entry);
  return steps;
}

function total(story: Story, event: RunEvent): void {
  if (event.type === 'run_started') story.started = event;
  if (event.type === 'user_intent') story.intent = event;
  if (event.type === 'run_waiting') [story.status, story.waitingFor] = ['waiting', event.waitingFor];
  if (event.type === 'run_resumed') [story.status, story.waitingFor] = ['running', null];
  if (event.type === 'run_ended') [story.ended, story.status] = [event, event.status];
  if (endsRun(event)) story.isOver = true;
  if (event.type === 'cost') {
    story.tokens += event.tokens;
    story.usd = story.usd === null || event.usd === null ? null : story.usd + event.usd;
  }
}

function advance(call: Call, event: RunEvent): void {
  if (event.type !== 'tool_read' && 'args' in event && event.args) call.args = event.args;
  if (event.type === 'permission_check') call.verdict = event;
  if (event.type === 'tool_called') call.called = event;
  if (event.type === 'tool_result' && !event.late) call.result = event;
  if (event.type === 'approval_requested') call.approval = event;
  if (event.type === 'approval_decided' || event.type === 'approval_withdrawn') call.approval = undefined;
  if (event.type === 'child_waiting') call.childWaitsFor = event.waitingFor;
  if (event.type === 'tool_result') call.childWaitsFor = null;
}
