// A prompt is never stored. It is rebuilt from the stream, and the log keeps its hash.
import { withLatest, hashOf, sha256, type Compaction, type Message, type Prompt } from '@belay/contracts';
import type { RunState } from '../run/state.ts';
import { writtenOffersOf } from './offers.ts';
import { dataNoticeFor, systemOf } from './system.ts';
import { clipText } from './tokens.ts';

export type Cut = Pick<Compaction, 'dropped' | 'digest' | 'clip' | 'attachmentTokens'>;

/** `earlier` is the conversation of the runs before this one in its thread. */
export function assemblePrompt(
  state: RunState,
  earlier: readonly Message[],
  cut: Cut | undefined = state.context.compaction,
): Prompt {
  const { definition } = state.pinned;
  const briefing = state.context.briefing ? [state.context.briefing] : [];
  const dataNotice = dataNoticeFor(definition);
  return {
    definition: definition.name,
    system: systemOf(definition, state.workflow.current),
    ...(dataNotice && { dataNotice }),
    messages: cut
      ? compacted(earlier, briefing, state.messages, cut)
      : [...earlier, ...briefing, ...state.messages],
    tools: writtenOffersOf(state),
  };
}

/** The briefing and the run's intent are never cut. The digest takes the place of the dropped messages. */
function compacted(
  earlier: readonly Message[],
  briefing: Message[],
  own: readonly Message[],
  cut: Cut,
): Message[] {
  const { dropped, clip } = cut;
  const digest: Message[] = cut.digest === '' ? [] : [{ role: 'user', text: cut.digest }];
  const kept = (messages: readonly Message[], offset: number): Message[] =>
    messages.flatMap((message, index) => {
      if (offset + index < dropped) return [];
      const clipped = clip && offset + index < clip.through && message.role !== 'assistant';
      return clipped ? { ...message, text: clipText(message.text, clip.tokens) } : message;
    });
  const task = [...briefing, ...own.slice(0, 1)];
  const rest = kept(own.slice(1), earlier.length + 1);
  const all =
    dropped > earlier.length
      ? [...task, ...digest, ...rest]
      : [...digest, ...kept(earlier, 0), ...task, ...rest];
  return withLatest(all, cut.attachmentTokens ?? Infinity, ({ tokens }) => tokens);
}

export function promptHash({ system, tools, messages }: Prompt): string {
  return sha256([sha256(system), cachedHash(tools), ...messages.map(cachedHash)].join(''));
}

// A cache. Its keys are immutable, and each entry is collected with its key.
const hashes = new WeakMap<object, string>();

function cachedHash(part: object): string {
  const hash = hashes.get(part) ?? hashOf(hashedPartOf(part));
  hashes.set(part, hash);
  return hash;
}

/** These two only shape the request that is made of a prompt, and a planner of 0.1.0 does not know of them. */
function hashedPartOf(part: object): object {
  if (!('endpoint' in part || 'dataFrom' in part)) return part;
  const { endpoint: _endpoint, dataFrom: _dataFrom, ...rest } = { endpoint: '', dataFrom: 0, ...part };
  return rest;
}

export function hasTemplates({ pinned, workflow }: RunState): boolean {
  return [pinned.definition, workflow.current].some((owner) => owner?.instructions.includes('{{'));
}
