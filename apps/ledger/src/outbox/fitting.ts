// A message that the bus can never take would hold up all those behind it, so it is cut to fit.
import { eventStub, shorten, type PublishedSummary, type RunEvent, type Summary } from '@belay/contracts';

/** JSON may take six bytes for one unit of text, so this leaves half of the message for the rest. */
const BYTES_PER_UNIT = 12;

/** To fit, it drops in this order: the end of `outcome`, then `output`, then `unmet`, `metadata` and `title`. */
export function summaryJson(summary: Summary, maxBytes: number): string {
  const outcome = summary.outcome && shorten(summary.outcome, Math.floor(maxBytes / BYTES_PER_UNIT));
  const cut: PublishedSummary = { ...summary, outcome, truncated: true };
  for (const form of [summary, cut, { ...cut, output: null }]) {
    const json = JSON.stringify(form);
    if (Buffer.byteLength(json) <= maxBytes) return json;
  }
  return JSON.stringify({ ...cut, output: null, unmet: [], metadata: {}, title: '' });
}

export function eventJson(event: RunEvent, json: string, maxBytes: number): string {
  if (Buffer.byteLength(json) <= maxBytes) return json;
  return JSON.stringify(eventStub.parse({ ...event, truncated: true }));
}
