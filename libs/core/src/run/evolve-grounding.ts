// What surrounds the model's steps: context, memory, stages and checks.
import { asText, named, shorten, type BodyOf, type Message } from '@belay/contracts';
import { groundingOf, refreshOf } from '../prompt/grounding.ts';
import { lookupOf } from './evolve-call.ts';
import { NO_FINDINGS, type RunState } from './state.ts';

type GroundingEvent = BodyOf<
  | 'source_read'
  | 'read_failed'
  | 'memory_loaded'
  | 'context_loaded'
  | 'context_compacted'
  | 'stage_started'
  | 'stage_skipped'
  | 'verification'
  | 'correction_sent'
>;

const DETAIL_LENGTH = 4000;

export function evolveGrounding(state: RunState, event: GroundingEvent): Partial<RunState> {
  switch (event.type) {
    case 'source_read':
      return sourceRead(state, event);
    case 'read_failed':
      return readFailed(state, event);
    case 'memory_loaded':
      return { notes: event.notes };
    case 'context_loaded':
      // A fork may have its origin's already.
      return { stage: 'looping', grounding: state.grounding ?? groundingOf(state) };
    case 'context_compacted': {
      const { reason, dropped, digest, clip, limit, tokensBefore, tokensAfter } = event;
      const compaction = { reason, dropped, digest, clip, limit, tokensBefore, tokensAfter };
      // Refreshed values may be among what was dropped, so the grounding is brought up to date.
      return { compaction, compactions: state.compactions + 1, grounding: groundingOf(state) };
    }
    case 'stage_started':
      return stageStarted(state, event.stage);
    case 'stage_skipped':
      return stageSkipped(state);
    case 'verification': {
      const { name, passed, error, result } = event;
      const detail = passed
        ? ''
        : shorten(error ?? (result === undefined ? '' : asText(result)), DETAIL_LENGTH);
      const others = state.unmet.filter((it) => it !== name);
      return {
        findings: new Map(state.findings).set(name, { passed, detail }),
        unmet: passed ? others : [...others, name],
      };
    }
    case 'correction_sent':
      return {
        answer: undefined,
        reviewed: true,
        unmet: [...new Set([...state.unmet, ...event.unmet])],
        messages: [...state.messages, said(event.text)],
      };
  }
}

function said(text: string): Message {
  return { role: 'user', text };
}

/** A changed source is appended, not put in place of the old, so that the prompt's start stays the same. */
function sourceRead(state: RunState, event: BodyOf<'source_read'>): Partial<RunState> {
  const before = state.sources[event.name];
  const found = event.unchanged && before ? before : lookupOf(event);
  const sources = { ...state.sources, [event.name]: { ...found, step: state.step } };
  const source = named(state.pinned.definition.context ?? [], event.name);
  const changed = state.stage === 'looping' && !event.unchanged && (event.ok || before?.ok);
  return changed && source
    ? { sources, messages: [...state.messages, refreshOf(source, found)] }
    : { sources };
}

/** Lookups that are in already would be stale after the wait, so they are made again. */
function readFailed({ calls }: RunState, event: BodyOf<'read_failed'>): Partial<RunState> {
  const { purpose, name, error, attempt, retryAt } = event;
  return {
    readOutage: { purpose, name, error, failures: attempt, readyAt: Date.parse(retryAt) },
    calls: calls.map((call) => (call.phase.is === 'checking' ? { ...call, lookups: {} } : call)),
  };
}

function stageStarted(state: RunState, name: string): Partial<RunState> {
  const turn = state.step === 0 ? [] : [said(`[That stage is done. Go on with the stage "${name}".]`)];
  return {
    current: named(state.pinned.definition.workflow ?? [], name),
    stagesPassed: state.stagesPassed + 1,
    answer: undefined,
    findings: NO_FINDINGS,
    reviewed: true,
    messages: [...state.messages, ...turn],
  };
}

/** A workflow of which no stage applies has nothing to ask the model, but must still pass its checks. */
function stageSkipped({ pinned: { definition }, stagesPassed, current }: RunState): Partial<RunState> {
  const passed = { stagesPassed: stagesPassed + 1 };
  if (current !== undefined || passed.stagesPassed < (definition.workflow?.length ?? 0)) return passed;
  const outputProblem = definition.output && 'no answer has been given yet';
  return { ...passed, reviewed: false, answer: { text: 'No stage of the workflow applied.', outputProblem } };
}
