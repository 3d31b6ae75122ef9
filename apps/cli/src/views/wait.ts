import type { OpenWait, WaitingFor } from '@belay/contracts';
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
