// A run's events as a story: what a person needs to read, in the order in which it happened.
import type { EventOf, JsonObject, RunEvent, RunStatus } from '@belay/contracts';
import { noteOf, type Note } from './notes.ts';

export interface Step {
  readonly kind: 'step';
  readonly event: EventOf<'reasoning'>;
  readonly model: string;
  cost?: EventOf<'cost'>;
}

export interface Call {
  readonly kind: 'call';
  /** The first event that names it. */
  readonly event: RunEvent;
  readonly callId: string;
  readonly tool: string;
  args: JsonObject;
  verdict?: EventOf<'permission_check'>;
  result?: EventOf<'tool_result'>;
  called?: EventOf<'tool_called'>;
  /** The approval that it waits for now. */
  approvalId?: string | undefined;
  readonly notes: Note[];
}

export type Entry = Step | Call | Note;

export interface Story {
  readonly entries: Entry[];
  status: RunStatus;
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

export function tellStory(events: readonly RunEvent[]): Story {
  const story: Story = { entries: [], status: 'running', tokens: 0, usd: 0 };
  const calls = new Map<string, Call>();
  let model = '';
  let step: Step | undefined;

  function callOf(event: RunEvent, callId: string, tool: string): Call {
    const known = calls.get(callId);
    if (known) return known;
    const call: Call = { kind: 'call', event, callId, tool, args: {}, notes: [] };
    calls.set(callId, call);
    story.entries.push(call);
    return call;
  }

  for (const event of events) {
    total(story, event);
    const note = noteOf(event);
    if ('callId' in event) {
      const call = callOf(event, event.callId, 'tool' in event ? event.tool : '');
      advance(call, event);
      if (note) call.notes.push(note);
    } else if (note) story.entries.push(note);
    else if (event.type === 'model_selected') ({ model } = event);
    else if (event.type === 'reasoning') {
      step = { kind: 'step', event, model };
      story.entries.push(step);
      for (const { callId, tool, args } of event.calls) callOf(event, callId, tool).args = args;
    } else if (
      event.type === 'cost' &&
      step?.event.step === event.step &&
      !event.wasted &&
      !event.childRunId
    ) {
      step.cost = event;
    }
  }
  return story;
}

function total(story: Story, event: RunEvent): void {
  if (event.type === 'run_started') story.started = event;
  if (event.type === 'user_intent') story.intent = event;
  if (event.type === 'run_waiting') story.status = 'waiting';
  if (event.type === 'run_resumed') story.status = 'running';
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
  if (event.type === 'approval_requested') call.approvalId = event.approvalId;
  if (event.type === 'approval_decided' || event.type === 'approval_withdrawn') call.approvalId = undefined;
}
