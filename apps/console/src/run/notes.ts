// The events that a story mentions in a line. Those that are only bookkeeping have no entry here.
import type { Decision, EventOf, Json, RunEvent } from '@belay/contracts';
import { count, plural } from '../format.ts';
import type { Tone } from '../ui/parts.tsx';
import { describeWait } from './waits.tsx';

interface Saying {
  readonly text: string;
  readonly tone?: Tone;
  readonly detail?: Json | undefined;
  readonly runId?: string | null;
}

export interface Note extends Saying {
  readonly kind: 'note';
  readonly event: RunEvent;
}

export const DECIDED: Readonly<Record<Decision, string>> = {
  approve: 'Approved',
  reject: 'Rejected',
  happened: 'Marked as happened',
  retry: 'Marked for retry',
  abandon: 'Abandoned',
};

function read(what: string, { tool, ok, result, error }: EventOf<'source_read' | 'tool_read'>): Saying {
  return ok
    ? { text: `Read ${what} from ${tool}`, detail: result }
    : { text: `Could not read ${what} from ${tool}: ${error}`, tone: 'bad' };
}

const SAYINGS: { [Type in RunEvent['type']]?: (event: EventOf<Type>) => Saying | false } = {
  history_inherited: ({ messages }) => ({
    text: `Took over ${plural(messages.length, 'message')} from the original run`,
  }),
  turn_started: ({ after }) => after !== null && { text: 'Continues a conversation', runId: after },
  business_outcome: ({ name, value }) => ({
    text: `Business outcome: ${name}${value === undefined ? '' : `, worth ${count(value)}`}`,
    tone: 'good',
  }),
  sequel_requested: ({ kind, by }) => ({ text: `${by} asked to ${kind} this run` }),
  sequel_started: ({ kind, sequelId }) => ({ text: `Its ${kind} has started`, runId: sequelId }),
  sequel_refused: ({ kind, error }) => ({ text: `Its ${kind} could not be started: ${error}`, tone: 'bad' }),
  child_undo_requested: ({ childRunId }) => ({
    text: 'An undo of a child run was asked for',
    runId: childRunId,
  }),
  undo_planned: ({ standing }) =>
    standing.length > 0 && { text: `Still to undo: ${standing.map(({ tool }) => tool).join(', ')}` },
  undo_proposed: ({ undoes }) => ({ text: `Undoes ${undoes.tool} ${undoes.args}`, runId: undoes.runId }),
  undo_doubted: () => ({ text: 'An earlier call, which is not made again. The undo must know if it acted' }),
  undo_delegated: ({ undoes, undoRunId }) => ({
    text: `A child run undoes the writes of ${undoes.tool}`,
    runId: undoRunId,
  }),
  undo_waiting: ({ waitingFor, reason }) => waitingFor !== null && { text: reason, tone: 'warn' },
  child_undone: ({ undoes }) => ({ text: `Every write of ${undoes.tool} is undone`, tone: 'good' }),
  run_parked: ({ reason }) => ({ text: `Halted: ${reason}`, tone: 'warn' }),
  run_unparked: () => ({ text: 'The halt was lifted' }),
  source_read: (event) => !event.unchanged && read(`the context ${event.name}`, event),
  read_failed: ({ name, tool, attempt, error }) => ({
    text: `Waiting to read ${name} from ${tool}, after attempt ${attempt} failed: ${error}`,
    tone: 'warn',
  }),
  budget_awaited: ({ budget }) => ({ text: `Waiting for other calls to leave room in the budget ${budget}` }),
  memory_loaded: ({ notes }) =>
    notes.length > 0 && {
      text: `Recalled ${plural(notes.length, 'note')}`,
      detail: notes.map(({ text }) => text),
    },
  context_loaded: ({ sources, missing = [] }) =>
    sources.length + missing.length > 0 && {
      text: `Context: ${[...sources, ...missing.map((name) => `${name} (missing)`)].join(', ')}`,
    },
  context_compacted: ({ dropped }) => ({
    text: `Shortened the conversation by ${plural(dropped, 'message')}`,
  }),
  stage_started: ({ stage }) => ({ text: `Stage: ${stage}`, tone: 'accent' }),
  stage_skipped: ({ stage, when }) => ({ text: `Skipped the stage ${stage}, which needs ${when}` }),
  verification: ({ name, passed, skipped, result, error }) =>
    skipped
      ? { text: `Check does not apply: ${name}` }
      : {
          text: `Check ${passed ? 'passed' : 'failed'}: ${name}`,
          tone: passed ? 'good' : 'bad',
          detail: error ?? result,
        },
  correction_sent: ({ text }) => ({ text: 'The model was told what is unmet', tone: 'warn', detail: text }),
  repeat_warned: () => ({ text: 'The model was warned that it repeats itself', tone: 'warn' }),
  mcp_call_merged: ({ into }) => ({ text: 'Shares the approval of an identical call', runId: into }),
  tool_read: (event) => read(event.name, event),
  approval_requested: ({ kind, reason, args }) =>
    kind !== 'uncertain' && {
      text: `${kind === 'review' ? 'Sent to review' : 'Sent to the customer to confirm'}: ${reason}`,
      tone: 'warn',
      detail: args,
    },
  approval_voted: ({ by, note }) => ({
    text: `Approved by ${by}, and others must approve too${note ? `: ${note}` : ''}`,
  }),
  message_arrived: ({ messageId }) => ({ text: 'The customer wrote again', tone: 'warn', runId: messageId }),
  approval_decided: ({ decision, by, onBehalfOf, args, note, needsAnother, needsMore }) => ({
    text:
      by === null
        ? 'Nobody decided in time, which rejects the call'
        : `${needsAnother || needsMore ? 'Edited for another to approve' : DECIDED[decision] + (args ? ' with an edit' : '')} by ${by}${onBehalfOf ? ` for ${onBehalfOf} (claimed)` : ''}${note ? `: ${note}` : ''}`,
    tone: decision === 'reject' || decision === 'abandon' ? 'bad' : 'good',
    detail: args,
  }),
  arguments_parsed: ({ args }) => ({
    text: 'Its schema changed the arguments, so they are judged again',
    detail: args,
  }),
  approval_withdrawn: ({ reason }) => ({ text: `The approval was withdrawn: ${reason}` }),
  wait_started: (wait) => ({ text: describeWait(wait) }),
  wait_ended: ({ signal }) =>
    signal
      ? { text: `The signal ${signal.id} came from ${signal.by}`, tone: 'good' }
      : { text: 'Its time ran out' },
  call_pending: () => ({ text: 'The model was told that it is pending, and went on' }),
  pending_stopped: ({ reason }) => ({ text: `Its pending calls were stopped: ${reason}`, tone: 'warn' }),
  pending_closed: ({ resultRunId, error }) =>
    error === undefined
      ? resultRunId !== undefined && { text: 'Its result started a new turn', runId: resultRunId }
      : { text: `Its result could start no turn: ${error}`, tone: 'bad' },
  tool_attempt_failed: ({ attempt, error }) => ({ text: `Attempt ${attempt} failed: ${error}`, tone: 'bad' }),
  tool_uncertain: ({ reason }) => ({ text: `It may or may not have acted: ${reason}`, tone: 'warn' }),
  tool_settling: () => ({ text: 'The request may still land, so the run waits' }),
  tool_unanswered: () => ({ text: 'The request stayed open, and got no reply' }),
  tool_settled: () => ({ text: 'The request can no longer land' }),
  effect_repeated: ({ tool }) => ({ text: `${tool} took effect more than once`, tone: 'bad' }),
  tool_reconciled: ({ happened }) => ({
    text: `A check found that it ${happened ? 'had' : 'had not'} acted`,
  }),
  fallback_selected: ({ tool, error }) => ({ text: `Fell back to ${tool} after: ${error}`, tone: 'warn' }),
  tool_result: ({ late, result, error }) =>
    late === true && { text: 'A late answer came', detail: error ?? result },
};

function say<Type extends RunEvent['type']>(type: Type, event: EventOf<Type>): Saying | false | undefined {
  return SAYINGS[type]?.(event);
}

export function noteOf(event: RunEvent): Note | undefined {
  const saying = say(event.type, event);
  return saying ? { kind: 'note', event, ...saying } : undefined;
}
