// A provider's call ids, signatures and encrypted reasoning mean something only where they were made.
import type { Message, Prompt } from '@belay/contracts';
import type { Problem } from './problem.ts';

/** No model has this name, so every format takes such a turn for another model's. */
const ANOTHER = '';

const REFUSED =
  /encrypted[ _]content|thought[ _]?signature|signature.{0,20}thinking|thinking`? blocks?\b.{0,80}(modified|bound|conversation)/i;

/** The prompt as `endpoint` may see it. Turns logged by 0.1.0 name no endpoint, and go by their model alone. */
export function promptFor(endpoint: string | undefined, prompt: Prompt): Prompt {
  return disown(prompt, (spokenAt) => spokenAt !== undefined && spokenAt !== endpoint);
}

/**
 * The prompt without its opaque fields, if they are what `problem` refused. Anthropic binds thinking to all that came
 * before it, which a new stage or a compaction changes, and a new key may belong to another organisation.
 */
export function withoutRefusedEchoes(prompt: Prompt, { status, detail = '' }: Problem): Prompt | undefined {
  const isRefused = status === 400 && REFUSED.test(detail) && prompt.messages.some(hasEcho);
  return isRefused ? disown(prompt, () => true) : undefined;
}

function disown(prompt: Prompt, isForeign: (endpoint: string | undefined) => boolean): Prompt {
  const messages = prompt.messages.map((message) =>
    message.role === 'assistant' && isForeign(message.endpoint) ? { ...message, model: ANOTHER } : message,
  );
  return { ...prompt, messages };
}

function hasEcho(message: Message): boolean {
  if (message.role !== 'assistant' || message.model === ANOTHER) return false;
  return message.echo !== undefined || message.calls.some(({ echo }) => echo);
}
