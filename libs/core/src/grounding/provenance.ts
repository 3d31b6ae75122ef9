// What a run has read from outside its model, and what its model has sent out, in order.
import {
  named,
  type BodyOf,
  type Json,
  type JsonObject,
  type RunEventBody,
  type ToolSpec,
  type Untrusted,
} from '@belay/contracts';
import { ownerOf } from '../ownership.ts';
import { mayRead } from '../run/may-read.ts';
import { findCall, isLedgerTool, type RunState } from '../run/state.ts';
import { triggersOf } from '../trigger/names.ts';
import { showsOutsiders } from './untrusted.ts';

export interface Reading {
  /** `other` grounds nothing, though it may taint: an error, say, or the result of a check. */
  readonly is: 'context' | 'tool' | 'other';
  /** Of the context source, or else of the tool. */
  readonly name: string;
  readonly tool: string;
  readonly value: Json;
  /** The arguments that a model had a hand in. Their echo grounds nothing. */
  readonly asked: readonly JsonObject[];
  /** As the tool was declared when it was read. */
  readonly untrusted?: Untrusted | undefined;
  readonly select?: string | undefined;
  /** The model got something that no path can name, such as an error or a file. */
  readonly isOpaque?: boolean;
}

type Happening =
  | Reading
  /** A model wrote them, so they ground nothing. */
  | { readonly is: 'notes' }
  | { readonly is: 'user'; readonly text: string; readonly input: JsonObject }
  /** Arguments that went to a tool which may keep them. */
  | { readonly is: 'write'; readonly args: JsonObject };

/** With the `seq` and the time of its event. */
export type Entry = Happening & { readonly seq: number; readonly at: number };

export interface Provenance {
  readonly entries: readonly Entry[];
  /** The model has read what outsiders wrote, here or through another run. */
  readonly tainted: boolean;
}

/** The requester of every triggered run. */
export const TRIGGER = 'trigger';

/** A model writes a child's intent and an MCP call. Belay makes that of a trigger or a pending call from outside data. */
export function isFromUser(state: RunState): boolean {
  const { origin, summary, pinned, forkOfChild, noUser } = state;
  const isExternal = pinned.definition.driver === 'mcp_external';
  if (state.undo) return false;
  return !(origin.parent || forkOfChild || noUser || summary.resultOf || isTriggered(state) || isExternal);
}

function isTriggered(state: RunState): boolean {
  return ownerOf(state) === TRIGGER;
}

/** `state` has taken the event already, in all but its provenance. */
export function evolveProvenance(state: RunState, event: RunEventBody, at: number): Provenance {
  const { provenance } = state;
  const added = happeningsOf(state, event);
  const tainted =
    provenance.tainted ||
    bringsTaint(event) ||
    added.some((it) => 'value' in it && showsOutsiders(it, it.untrusted));
  // A fork learns whose its intent was only from its history.
  const kept = event.type === 'history_inherited' ? [] : provenance.entries;
  if (added.length === 0 && kept === provenance.entries && tainted === provenance.tainted) return provenance;
  return { entries: [...kept, ...added.map((it) => ({ ...it, seq: state.lastSeq, at }))], tainted };
}

function bringsTaint(event: RunEventBody): boolean {
  if (event.type === 'memory_loaded') return event.notes.some(({ tainted }) => tainted);
  if (event.type === 'run_started') return Boolean(event.parent?.tainted ?? event.resultOf?.tainted);
  return 'tainted' in event && event.tainted === true;
}

function happeningsOf(state: RunState, event: RunEventBody): Happening[] {
  switch (event.type) {
    case 'run_started':
      return glimpsed(state, listerOf(state));
    case 'user_intent':
      return intentOf(state);
    case 'history_inherited':
      return inherited(state, event);
    case 'source_read':
      return event.ok && !event.unchanged ? contextRead(state, event.name, event.result, event.args) : [];
    case 'memory_loaded':
      return notesRead(state);
    case 'tool_called':
      return written(state, event.tool, event.args);
    case 'tool_result':
      return event.late ? [] : resulted(state, event);
    case 'fallback_selected':
      return glimpsed(state, findCall(state, event.callId)?.attempts.at(-1)?.tool);
    case 'verification':
      return event.passed ? [] : glimpsed(state, event.tool, event.result);
    case 'tool_read':
      return event.purpose === 'reconcile' || isQuoted(state, event)
        ? glimpsed(state, event.tool, event.result)
        : [];
    default:
      return [];
  }
}

/** The tool whose list a trigger made this run's intent of. */
function listerOf(state: RunState): string | undefined {
  const { trigger } = state.summary.metadata;
  if (!isTriggered(state) || typeof trigger !== 'string') return undefined;
  return triggersOf(state.pinned.definition).get(trigger)?.forEach?.tool;
}

function intentOf(state: RunState): Happening[] {
  return isFromUser(state) ? [{ is: 'user', text: state.intent, input: state.input }] : [];
}

function notesRead({ context }: RunState): Happening[] {
  return context.notes?.length ? [{ is: 'notes' }] : [];
}

function specOf({ pinned }: RunState, tool: string | undefined): ToolSpec | undefined {
  return tool === undefined ? undefined : named(pinned.definition.tools, tool);
}

function readingOf({ name, untrusted, select }: ToolSpec, value: Json): Reading {
  return { is: 'other', name, tool: name, value, asked: [], untrusted, select };
}

/** Notes and child runs keep nothing that a tool could give back, and what a child writes is on its own record. */
function written(state: RunState, tool: string, args: JsonObject): Happening[] {
  const spec = specOf(state, tool);
  return spec && (spec.effect === 'read' || isLedgerTool(spec)) ? [] : [{ is: 'write', args }];
}

/** Without a `value`, the model read something else of the tool's, such as an error. */
function glimpsed(state: RunState, tool: string | undefined, value?: Json): Reading[] {
  const spec = specOf(state, tool);
  return spec ? [{ ...readingOf(spec, value ?? null), isOpaque: value === undefined }] : [];
}

function returned(state: RunState, tool: string, value: Json, asked: JsonObject[]): Reading[] {
  const spec = specOf(state, tool);
  if (spec === undefined) return [];
  // A model wrote a child's answer. A signal comes from another system, as a tool's result does.
  const grounds = !isLedgerTool(spec) || spec.connection.kind === 'wait';
  return [{ ...readingOf(spec, value), is: grounds ? 'tool' : 'other', asked }];
}

function resulted(state: RunState, event: BodyOf<'tool_result'>): Reading[] {
  const call = findCall(state, event.callId);
  if (call?.phase.is !== 'answered' || call.attempts.length === 0) return [];
  if (!event.ok) return glimpsed(state, call.attempts.at(-1)?.tool);
  // A person or a reconciler said that it happened, and the tool gave nothing.
  if (event.attempt === undefined) return [];
  const isOpaque = call.phase.message.attachments !== undefined;
  return returned(state, event.tool, call.phase.result, [call.args, call.judgedArgs]).map((it) => ({
    ...it,
    isOpaque,
  }));
}

/** Its arguments come from the run's input, and perhaps from the model's calls. */
function contextRead(state: RunState, name: string, value: Json | undefined, args: JsonObject): Reading[] {
  const source = named(state.pinned.definition.context ?? [], name);
  if (source?.kind !== 'tool') return [];
  const spec = specOf(state, source.tool);
  const asked = isFromUser(state) && !/\b(run|thread)\b/.test(JSON.stringify(source.args)) ? [] : [args];
  return spec ? [{ ...readingOf(spec, value ?? null), is: 'context', name, asked }] : [];
}

/** The model reads a lookup only where a rule's reason quotes it. */
function isQuoted({ pinned, calls }: RunState, { callId, name }: BodyOf<'tool_read'>): boolean {
  const tool = calls.find((it) => it.callId === callId)?.tool ?? '';
  const reasons = (named(pinned.definition.grants, tool)?.rules ?? []).map(({ reason }) => reason);
  return mayRead(
    reasons.flatMap((it) => it.match(/\{\{.*?\}\}/gs) ?? []),
    'lookup',
    name,
  );
}

/** A source that is refreshed may have been read after any of the calls. */
function inherited(state: RunState, { calls, sources }: BodyOf<'history_inherited'>): Happening[] {
  const context = (refresh: 'never' | 'step'): Reading[] =>
    (state.pinned.definition.context ?? []).flatMap((source) => {
      const found = source.kind === 'tool' && source.refresh === refresh ? sources[source.name] : undefined;
      return found?.ok ? contextRead(state, source.name, found.result, state.input) : [];
    });
  const made = calls.flatMap(({ tool, args, status, result }) => {
    if (status === 'denied') return [];
    const read = status === 'ok' ? returned(state, tool, result, [args]) : glimpsed(state, tool);
    return [...written(state, tool, args), ...read];
  });
  return [...intentOf(state), ...notesRead(state), ...context('never'), ...made, ...context('step')];
}
