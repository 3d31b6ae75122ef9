// A model that meets a correction with the very answer that earned it will go on doing so, and each time costs.
import type { Message } from '@belay/contracts';
import type { RunState } from './state.ts';

export const SAME_ANSWERS = 3;

/** Whether the conversation ends with three equal rounds. A round is any calls, an answer and its correction. */
export function repeatsWrongAnswer({ messages, step }: RunState): boolean {
  const [answer, correction] = messages.slice(-2);
  if (answer?.role !== 'assistant' || correction?.role !== 'user') return false;
  const last = messages.length - 1;
  const before = messages.findLastIndex((it, index) => index < last && isAlike(it, correction));
  const length = last - before;
  if (before === -1 || messages.length <= SAME_ANSWERS * length) return false;
  const rounds = messages.slice(-SAME_ANSWERS * length);
  // A fork's limits start from zero, so the steps that it inherited do not count.
  if (rounds.filter(({ role }) => role === 'assistant').length > step) return false;
  return rounds.slice(length).every((message, index) => isAlike(message, rounds[index]));
}

function isAlike(one: Message, other: Message | undefined): boolean {
  return one.role === other?.role && one.text === other.text && callsIn(one) === callsIn(other);
}

function callsIn(message: Message): string {
  return message.role === 'assistant'
    ? JSON.stringify(message.calls.map(({ tool, args }) => [tool, args]))
    : '';
}
