// The case that plays a recorded conversation again.
import {
  hashOf,
  isJsonObject,
  named,
  type EventOf,
  type Json,
  type JsonObject,
  type RunEvent,
  type RunEventType,
} from '@belay/contracts';
import type { RecordedRun } from './recording.ts';

interface Exchange {
  readonly at: string;
  readonly tool: string;
  /** Absent for a write, whose arguments are for expectations to judge. */
  readonly args: JsonObject | undefined;
  readonly reply: { result: Json } | { error: string };
}

const INSIDE_A_TRIAL = ['agent', 'memory', 'skill', 'withdraw'];

function eventsOf<Type extends RunEventType>(events: readonly RunEvent[], type: Type): EventOf<Type>[] {
  return events.filter((event): event is EventOf<Type> => event.type === type);
}

function replyOf({
  result,
  error,
}: {
  result?: Json | undefined;
  error?: string | undefined;
}): Exchange['reply'] {
  return result === undefined && error ? { error } : { result: result ?? null };
}

function callsOf({ events, definition }: RecordedRun): Exchange[] {
  const ends = [...eventsOf(events, 'tool_attempt_failed'), ...eventsOf(events, 'tool_result')];
  const firstAttempts = eventsOf(events, 'tool_called').filter(
    (call, index, all) => all.findIndex((it) => it.callId === call.callId && it.tool === call.tool) === index,
  );
  return firstAttempts.flatMap(({ at, callId, tool, args }) => {
    const spec = named(definition.tools, tool);
    const end = ends.findLast((it) => it.callId === callId && it.tool === tool);
    if (!spec || !end || INSIDE_A_TRIAL.includes(spec.connection.kind)) return [];
    return { at, tool, args: spec.effect === 'read' ? args : undefined, reply: replyOf(end) };
  });
}

/** Context, lookups and checks. */
function readsOf({ events }: RecordedRun): Exchange[] {
  const sources = new Map<string, Exchange['reply']>();
  return events.flatMap((event) => {
    if (event.type !== 'source_read' && event.type !== 'tool_read' && event.type !== 'verification')
      return [];
    const { at, tool, args, name } = event;
    if (tool === undefined || (event.type === 'verification' && event.skipped)) return [];
    const reply = (event.type === 'source_read' && event.unchanged && sources.get(name)) || replyOf(event);
    if (event.type === 'source_read') sources.set(name, reply);
    return { at, tool, args, reply };
  });
}

/** Recorded text is never an expression. */
function literal(value: Json): Json {
  if (typeof value === 'string') return value.replaceAll('{{', "{{ '{{' }}");
  if (Array.isArray(value)) return value.map(literal);
  return isJsonObject(value)
    ? Object.fromEntries(Object.entries(value).map(([key, it]) => [key, literal(it)]))
    : value;
}

/** Like calls get their replies in order, and the last reply from then on. */
function answersOf(runs: readonly RecordedRun[]): JsonObject[] {
  const exchanges = runs
    .flatMap((run) => [...callsOf(run), ...readsOf(run)])
    .toSorted((a, b) => a.at.localeCompare(b.at));
  const alike = new Map<string, Exchange[]>();
  for (const exchange of exchanges) {
    const key = hashOf([exchange.tool, exchange.args ?? null]);
    alike.set(key, [...(alike.get(key) ?? []), exchange]);
  }
  // An answer also fits calls with more arguments than it names, so those that name more go first.
  const widthOf = ([first]: Exchange[]): number => Object.keys(first?.args ?? {}).length;
  return [...alike.values()]
    .toSorted((a, b) => widthOf(b) - widthOf(a))
    .flatMap((group) => {
      const final = hashOf(group.at(-1)?.reply ?? {});
      const settledAt = group.findLastIndex(({ reply }) => hashOf(reply) !== final) + 1;
      return group.slice(0, settledAt + 1).map(({ tool, args = {}, reply }, index) => ({
        tool,
        ...(Object.keys(args).length > 0 && { args }),
        ...(index < settledAt && { once: true }),
        ...('result' in reply ? { result: literal(reply.result) } : reply),
      }));
    });
}

/** A case has one decision for each kind of approval, and takes the latest. */
function decisionsOf(events: readonly RunEvent[]): JsonObject {
  const kinds = new Map(eventsOf(events, 'approval_requested').map((it) => [it.approvalId, it.kind]));
  const decisions = eventsOf(events, 'approval_decided')
    .filter(({ decision }) => decision === 'approve' || decision === 'reject')
    .map(({ approvalId, decision }) => [
      kinds.get(approvalId) === 'confirm' ? 'confirmations' : 'approvals',
      decision,
    ]);
  return Object.fromEntries(decisions);
}

/** That the writes are made again, or where there were none, the reads. */
function expectationsOf(runs: readonly RecordedRun[]): string[] {
  const made = runs.flatMap(({ events, definition }) =>
    eventsOf(events, 'tool_result').flatMap(({ ok, tool }) => (ok && named(definition.tools, tool)) || []),
  );
  const writes = made.filter(({ effect }) => effect !== 'read');
  const names = new Set((writes.length > 0 ? writes : made).map(({ name }) => name));
  return [...names].map((name) => `thread.calls.exists(c, c.tool == '${name}' && c.status == 'ok')`);
}

function turnOf({ events }: RecordedRun): Json {
  const [call] = eventsOf(events, 'mcp_tool_call');
  return call ? { tool: call.tool, args: call.args } : (eventsOf(events, 'user_intent')[0]?.intent ?? '');
}

/** A turn that went wrong is not to be expected again, but a hand-off or the refusal of an outside agent's call is. */
function statusOf(last: RecordedRun | undefined): JsonObject {
  const status = last?.summary.status;
  const isRefusal = status === 'stopped' && last?.definition.driver === 'mcp_external';
  return status === 'handed_off' || isRefusal ? { status } : {};
}

/** All of a case but its name. `runs` begins with the first turn. */
export function caseOf(runs: readonly RecordedRun[]): JsonObject {
  const turns = runs.filter(({ summary }) => summary.parentRunId === null);
  const asked = turns.filter(({ summary }) => !summary.resultOf && !summary.retryOf);
  const events = runs.flatMap((run) => run.events);
  const input = eventsOf(events, 'user_intent')[0]?.input ?? {};
  const answers = answersOf(runs);
  return {
    ...(Object.keys(input).length > 0 && { input }),
    requester: turns[0]?.summary.requester ?? 'eval',
    turns: asked.map(turnOf),
    ...(answers.length > 0 && { answers }),
    ...decisionsOf(events),
    ...statusOf(turns.at(-1)),
    expect: expectationsOf(runs),
  };
}
