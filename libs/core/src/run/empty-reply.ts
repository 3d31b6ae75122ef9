// A reply with neither text nor a call is no answer. The model is asked once more.
import type { RunState } from './state.ts';

/** The name under which `unmet` lists that the model has not answered. */
export const ANSWER_UNMET = 'an answer from the model';

export function isBlank(text: string): boolean {
  return text.trim() === '';
}

/** The answer that a reply without calls gives. Some models say everything beside their last call, and then no more. */
export function answerText({ pinned, review, messages, pastSteps }: RunState, text: string): string {
  if (!isBlank(text) || !review.unmet.includes(ANSWER_UNMET) || pinned.definition.output) return text;
  const last = messages.findLast(
    (it) => it.role === 'assistant' && (it.calls.length > 0 || !isBlank(it.text)),
  );
  // It spoke before it had the results, so its words stand only if every call succeeded.
  const succeeded = pastSteps.at(-1)?.every(({ phase }) => phase.is === 'answered' && phase.status === 'ok');
  return last?.role === 'assistant' && last.calls.length > 0 && succeeded ? last.text : text;
}
