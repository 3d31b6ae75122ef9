// What stands in a prompt for the messages that a compaction left out.
import {
  asData,
  attachmentsOf,
  describeAttachment,
  shorten,
  type LeftOut,
  type Message,
} from '@belay/contracts';
import { tokensIn } from './tokens.ts';

const LINE_LENGTH = 160;
/** More than fit in a digest. A model may invent any number of tool names. */
const MOST_COUNTED_TOOLS = 200;

export const NOTHING_LEFT_OUT: LeftOut = { messages: 0, calls: [], lines: [] };

/**
 * Summarises dropped messages: a count of every call, so that the model does not repeat one, and then the latest lines.
 */
export function leaveOut(before: LeftOut, gone: readonly Message[], tokens: number): LeftOut {
  const counts = new Map(before.calls.map(({ label, count }) => [label, count]));
  for (const message of gone) {
    if (message.role !== 'tool') continue;
    const label = `${shorten(message.tool, 64)}${message.ok ? '' : ' (failed)'}`;
    counts.set(label, (counts.get(label) ?? 0) + 1);
  }
  const calls = [...counts].slice(0, MOST_COUNTED_TOOLS).map(([label, count]) => ({ label, count }));
  const lines: string[] = [];
  let left = tokens - tokensIn(totalsOf(calls));
  for (const item of [...before.lines, ...gone].toReversed()) {
    const line = typeof item === 'string' ? item : shorten(lineOf(item), LINE_LENGTH).replace(/\s+/g, ' ');
    left -= tokensIn(line) + 1;
    if (left < 0) break;
    lines.push(line);
  }
  return { messages: before.messages + gone.length, calls, lines: lines.toReversed() };
}

export function digestOf({ messages, calls, lines }: LeftOut): string {
  if (messages === 0) return '';
  const body = [...(calls.length > 0 ? [`Calls made: ${totalsOf(calls)}`] : []), ...lines].join('\n');
  return `[${messages} earlier messages were left out to save room. This is a digest of them.]\n${asData('history', 'digest', body)}`;
}

function totalsOf(calls: LeftOut['calls']): string {
  return shorten(calls.map(({ label, count }) => `${label} x${count}`).join(', '), 4 * LINE_LENGTH);
}

function lineOf(message: Message): string {
  const files = attachmentsOf(message).map((it) => ` [attached ${describeAttachment(it)}]`);
  if (message.role === 'user') return `User: ${message.text}${files.join('')}`;
  if (message.role === 'tool') return `${message.tool} gave: ${message.text}`;
  return `You: ${[message.text, ...message.calls.map(({ tool, args }) => `${tool}(${JSON.stringify(args)})`)].join(' ').trim()}`;
}
