import type { ReceiptBody, RunEvent } from '@belay/contracts';

export function occurredAt(event: Extract<RunEvent, { type: 'business_outcome' }>): number {
  return Date.parse(event.occurredAt ?? event.at);
}

/** What a receipt must keep for its run to go on counting in a rollout. */
export function rolloutShareOf(events: readonly RunEvent[]): Pick<ReceiptBody, 'rollout'> {
  const [first] = events;
  if (first?.type !== 'run_started' || first.rollout === undefined) return {};
  if (events.some(({ type }) => type === 'mcp_call_merged')) return {};
  const outcomes = events.flatMap((event) =>
    event.type === 'business_outcome' ? { name: event.name, at: occurredAt(event) } : [],
  );
  return { rollout: { ...first.rollout, outcomes } };
}
