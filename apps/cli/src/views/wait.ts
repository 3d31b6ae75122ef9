import type { OpenWait, WaitingFor } from '@belay/contracts';
import { safeLine } from '../terminal/safe-text.ts';
import { formatTime } from './format.ts';

export const AWAITED: Readonly<Record<WaitingFor, string>> = {
  approval: 'for a person',
  halt: 'for a halt to be lifted',
  event: 'for a signal',
  time: 'for time to pass',
};

export function describeWait(
  { tool, event, key = '', until }: OpenWait,
  show = (text: string) => text,
): string {
  const awaited = event === undefined ? '' : ` for ${event} with the key ${show(key)},`;
  return `${tool} waits${awaited} until ${formatTime(until)}`;
}

/** A model may have chosen the key, so only a plain one goes into a command to copy. */
export function howToEnd({ event, key = '', until }: OpenWait): string {
  if (event === undefined) return `The run goes on at ${formatTime(until)}, if \`belay serve\` is up then.`;
  return safeLine(
    `The run goes on after \`belay signal ${event} ${/^\w[\w.:@-]*$/.test(key) ? key : '<key>'}\`.`,
  );
}
