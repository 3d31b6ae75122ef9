import type { EventOf } from '@belay/contracts';
import { awaited } from '../format.ts';
import type { Story } from './story.ts';

const DECISIONS: Readonly<Record<EventOf<'approval_requested'>['kind'], (tool: string) => string>> = {
  review: (tool) => `for a person to review ${tool}`,
  confirm: (tool) => `for the customer to confirm ${tool}`,
  uncertain: (tool) => `for a person to say whether ${tool} acted`,
};

/** What a run waits for, as closely as its own events tell. */
export function describeAwaited({ waitingFor, entries }: Story): string {
  const calls = entries.filter((entry) => entry.kind === 'call');
  const decisions = calls.flatMap(({ approval }) =>
    approval ? DECISIONS[approval.kind](approval.tool) : [],
  );
  if (waitingFor === 'approval' && decisions.length > 0)
    return `Waiting ${[...new Set(decisions)].join(', and ')}`;
  const child = calls.find((call) => call.childWaitsFor === waitingFor);
  if (child) return `Waiting for the child run of ${child.tool}, which waits ${awaited(waitingFor)}`;
  return waitingFor === 'halt' ? 'Waiting for the halt to be lifted' : `Waiting ${awaited(waitingFor)}`;
}
