// What the commands need to know from a run's events.
import type { EventOf, RunEvent } from '@belay/contracts';
import type { BelayClient } from '@belay/sdk';

/** `event` with the fields that were too large for the log read back. */
export async function whole<Event extends RunEvent>(client: BelayClient, event: Event): Promise<Event> {
  const restored = { ...event };
  for (const [field, { hash }] of Object.entries(event.refs ?? {})) {
    Object.assign(restored, { [field]: await client.readContent(event.runId, hash) });
  }
  return restored;
}

export function pendingApprovals(events: readonly RunEvent[]): EventOf<'approval_requested'>[] {
  const pending = new Map<string, EventOf<'approval_requested'>>();
  for (const event of events) {
    if (event.type === 'approval_requested') pending.set(event.approvalId, event);
    if (event.type === 'approval_decided' || event.type === 'approval_withdrawn') {
      pending.delete(event.approvalId);
    }
  }
  return [...pending.values()];
}
