// The briefing holds a run's context and notes, inside <data> elements in a message of its own, never among the instructions.
import { asData, asText, type ContextSource, type JsonObject, type Message } from '@belay/contracts';
import type { Lookup, RunState } from '../run/state.ts';
import { takenForPending } from './pending.ts';
import { clipText } from './tokens.ts';

/** The sources that have a value, as expressions see them: whole, whatever their `maxTokens`. */
export function contextOf(state: RunState): JsonObject {
  const values = (state.pinned.definition.context ?? []).map(
    (source) => [source.name, valueOf(state, source)] as const,
  );
  return Object.fromEntries(values.flatMap(([name, found]) => (found?.ok ? [[name, found.result]] : [])));
}

export function briefingOf(state: RunState): Message | undefined {
  const sources = (state.pinned.definition.context ?? []).map((source) =>
    describe(source, valueOf(state, source)),
  );
  const notes = (state.context.notes ?? []).map(({ id, text, at }) => JSON.stringify({ id, at, text }));
  const parts =
    notes.length > 0
      ? [...sources, asData('memory', 'your notes from earlier runs', notes.join('\n'))]
      : sources;
  parts.push(...describePending(state));
  return parts.length > 0
    ? { role: 'user', text: `[Context for this run.]\n\n${parts.join('\n\n')}` }
    : undefined;
}

/** Here no compaction cuts it. */
function describePending(state: RunState): string[] {
  const lines = takenForPending(state).map(({ callId, tool, args }) => `${callId}: ${tool} ${args}`);
  const lead = '[These calls are still pending. Their results will come in later messages.]';
  return lines.length > 0 ? [`${lead}\n${asData('calls', 'pending', lines.join('\n'))}`] : [];
}

export function refreshOf(source: ContextSource, found: Lookup): Message {
  return { role: 'user', text: `[This context has changed.]\n\n${describe(source, found)}` };
}

function valueOf({ context }: RunState, source: ContextSource): Lookup | undefined {
  return source.kind === 'file' ? { ok: true, result: source.text } : context.sources[source.name];
}

function describe({ name, maxTokens }: ContextSource, found: Lookup | undefined): string {
  return found?.ok
    ? asData(
        'context',
        name,
        clipText(asText(found.shown === undefined ? found.result : found.shown), maxTokens),
      )
    : `[${name} is not available.]`;
}
