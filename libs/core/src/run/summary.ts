import {
  shorten,
  type BodyOf,
  type OpenWait,
  type RunEventBody,
  type RunEventType,
  type Summary,
} from '@belay/contracts';

/** What `evolve` needs of an event. */
export type TimedEvent = RunEventBody & { readonly at: string };

export const SUMMARY_EVENTS = [
  'run_started',
  'user_intent',
  'run_waiting',
  'run_resumed',
  'cost',
  'effect_repeated',
  'run_ended',
  'pending_closed',
  'sequel_started',
  'wait_started',
  'wait_ended',
] as const satisfies RunEventType[];

const TITLE_LENGTH = 200;

export function blankSummary(runId: string, definitionVersion: number): Summary {
  return {
    runId,
    intentId: '',
    definition: '',
    definitionVersion,
    title: '',
    requester: '',
    parentRunId: null,
    forkedFrom: null,
    thread: null,
    metadata: {},
    status: 'running',
    waitingFor: null,
    blockedBy: null,
    outcome: null,
    output: null,
    unmet: [],
    fault: null,
    tokens: 0,
    usd: 0,
    startedAt: '',
    endedAt: null,
  };
}

/** The one fold behind a summary, for a run's state and for the list of runs alike. */
export function summarize(summary: Summary, event: RunEventBody, at: number): Summary {
  switch (event.type) {
    case 'run_started': {
      const { intentId, definition, requester, thread, metadata } = event;
      return {
        ...summary,
        intentId,
        definition,
        requester,
        thread,
        metadata,
        parentRunId: event.parent?.runId ?? null,
        forkedFrom: event.forkedFrom ?? null,
        ...(event.resultOf && { resultOf: event.resultOf }),
        ...(event.undoOf !== undefined && { undoOf: event.undoOf }),
        ...(event.retryOf !== undefined && { retryOf: event.retryOf }),
        startedAt: new Date(at).toISOString(),
      };
    }
    case 'user_intent':
      return { ...summary, title: shorten(event.intent, TITLE_LENGTH) };
    case 'run_waiting':
      return { ...summary, status: 'waiting', waitingFor: event.waitingFor };
    case 'run_resumed':
      return { ...summary, status: 'running', waitingFor: null };
    case 'cost':
      return charged(summary, event);
    case 'effect_repeated': {
      const repeat = `${event.tool} (${event.callId}) took effect more than once`;
      return summary.unmet.includes(repeat) ? summary : { ...summary, unmet: [...summary.unmet, repeat] };
    }
    case 'run_ended': {
      const { status, outcome, output, unmet, fault } = event;
      return {
        ...keepingWaits(summary, (callId) => event.pending?.some((it) => it.callId === callId)),
        status,
        waitingFor: null,
        outcome,
        output,
        unmet,
        fault,
        ...(event.pending && { pending: event.pending }),
        endedAt: new Date(at).toISOString(),
      };
    }
    case 'pending_closed': {
      const { pending = [], ...rest } = keepingWaits(summary, (callId) => callId !== event.callId);
      const left = pending.filter(({ callId }) => callId !== event.callId);
      return left.length > 0 ? { ...rest, pending: left } : rest;
    }
    case 'wait_started':
      return { ...summary, waits: [...(summary.waits ?? []), openWaitOf(event)] };
    case 'wait_ended':
      return keepingWaits(summary, (callId) => callId !== event.callId);
    case 'sequel_started':
      return { ...summary, [event.kind === 'undo' ? 'undoneBy' : 'retriedBy']: event.sequelId };
    default:
      return summary;
  }
}

type Cost = Pick<Summary, 'tokens' | 'usd'>;

function charged(summary: Summary, cost: BodyOf<'cost'>): Summary {
  const add = ({ tokens, usd }: Cost): Cost => ({
    tokens: saturated(tokens + cost.tokens),
    usd: addUsd(usd, cost.usd),
  });
  const { tokens, usd, own } = summary;
  if (cost.childRunId !== undefined) return { ...summary, ...add(summary), own: own ?? { tokens, usd } };
  return { ...summary, ...add(summary), ...(own && { own: add(own) }) };
}

export function openWaitOf({ callId, tool, event, key, until }: OpenWait): OpenWait {
  return { callId, tool, ...(event !== undefined && { event, key }), until };
}

function keepingWaits(summary: Summary, keeps: (callId: string) => unknown): Summary {
  if (summary.waits === undefined) return summary;
  const { waits, ...rest } = summary;
  const left = waits.filter(({ callId }) => keeps(callId));
  return left.length > 0 ? { ...rest, waits: left } : rest;
}

/** Rounded far below any price, so that sums do not gather binary noise. */
export function addUsd(a: number | null, b: number | null): number | null {
  return a === null || b === null ? null : saturated(Math.round((a + b) * 1e12) / 1e12);
}

/** A log may hold any count that a server claimed. A total stops at the largest that every reader accepts. */
export function saturated(total: number): number {
  return Math.min(total, Number.MAX_SAFE_INTEGER);
}
