// What the guard asks about where values came from.
import {
  named,
  sourceName,
  type Definition,
  type SourcedValue,
  type Untrusted,
  type ValueSource,
} from '@belay/contracts';
import type { Contribution } from '../conversation/contribution.ts';
import { conversationOf } from '../conversation/conversation.ts';
import type { RunState } from '../run/state.ts';
import { foundAt, keysOf, type Scalar } from './paths.ts';
import { SourceIndex, type Viewpoint } from './source-index.ts';
import { structureOf } from './untrusted.ts';

export interface Sources {
  readonly isTainted: boolean;
  /** The first of `from` that gave the value. A number and the string of its digits are one value. */
  find(value: Scalar, from: readonly ValueSource[]): SourcedValue['source'];
}

/** A thread's viewpoints change only with its definitions' versions. */
const MOST_VIEWPOINTS = 8;
// A cache, by a thread's first run. Each entry is collected with its key.
const settledIndexes = new WeakMap<Contribution, Map<string, SourceIndex>>();

export function untrustedIn(definitions: readonly Definition[]): Record<string, Untrusted> {
  const tools = definitions.flatMap((it) => it.tools);
  return Object.fromEntries(tools.flatMap(({ name, untrusted }) => (untrusted ? [[name, untrusted]] : [])));
}

/** The sources of a run's whole conversation. `definition` is a later version, where that one judges. */
export function sourcesOf(state: RunState, definition = state.pinned.definition): Sources {
  const { settled, recent } = conversationOf(state);
  const untrusted = { ...state.alsoUntrusted, ...untrustedIn([definition]) };
  const viewpoint = { definition: definition.name, untrusted };
  const earlier = settledIndex(settled.parts, viewpoint);
  const latest = new SourceIndex(viewpoint, earlier.turns);
  latest.extendTo(recent.parts);
  const indexes = [earlier, latest];
  const findIn = (source: ValueSource, value: string): SourcedValue['source'] => {
    const from = sourceName(source);
    const context =
      source.kind === 'context' ? named(definition.context ?? [], source.name ?? '') : undefined;
    // A file's text is part of the version, which the run's first event names.
    if (context?.kind === 'file')
      return isInFile(context.text, source, value) ? { from, runId: state.summary.runId, seq: 0 } : null;
    const seen = earlier.firstIn(source, value) ?? latest.firstIn(source, value);
    if (seen === undefined) return null;
    const { entry, runId } = seen;
    if (entry.is !== 'user' && indexes.some((it) => it.wasWrittenBefore(seen, value))) return null;
    return { from, runId, seq: entry.seq };
  };
  return {
    isTainted: earlier.isTainted || latest.isTainted,
    find: (value, from) =>
      from.reduce<SourcedValue['source']>((found, source) => found ?? findIn(source, String(value)), null),
  };
}

function isInFile(text: string, { path }: ValueSource, value: string): boolean {
  return [...foundAt(structureOf(text), keysOf(path))].some(
    (it) => !it.isShort && String(it.value) === value,
  );
}

function settledIndex(parts: readonly Contribution[], viewpoint: Viewpoint): SourceIndex {
  const [first] = parts;
  if (first === undefined) return new SourceIndex(viewpoint);
  const known = settledIndexes.get(first) ?? new Map<string, SourceIndex>();
  const key = JSON.stringify(viewpoint);
  const cached = known.get(key);
  if (cached?.extendTo(parts)) return cached;
  const index = new SourceIndex(viewpoint);
  index.extendTo(parts);
  if (known.size >= MOST_VIEWPOINTS) known.clear();
  settledIndexes.set(first, known.set(key, index));
  return index;
}
