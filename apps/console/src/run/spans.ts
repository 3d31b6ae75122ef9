import type { RunEvent } from '@belay/contracts';

/** Times are in milliseconds from the start of the run. */
export interface Span {
  readonly kind: 'model' | 'tool' | 'wait';
  readonly label: string;
  readonly from: number;
  to: number;
}

const CLOSING = new Set([
  'tool_result',
  'tool_attempt_failed',
  'tool_uncertain',
  'approval_decided',
  'approval_withdrawn',
  'run_unparked',
]);

/** What the run spent its time on. Whatever is still open lasts until the run's end, or `now`. */
export function spansOf(events: readonly RunEvent[], now: number): { spans: Span[]; total: number } {
  const start = Date.parse(events[0]?.at ?? '');
  const ended = events.find(({ type }) => type === 'run_ended');
  const total = Math.max(
    1,
    (ended ? Date.parse(ended.at) : Math.max(now, Date.parse(events.at(-1)?.at ?? ''))) - start,
  );
  const spans: Span[] = [];
  const open = new Map<string, Span>();
  for (const event of events) {
    const at = Date.parse(event.at) - start;
    const id = 'callId' in event ? event.callId : 'run';
    const begin = (kind: Span['kind'], label: string): void => {
      const span = { kind, label, from: at, to: total };
      spans.push(span);
      open.set(id, span);
    };
    const span = open.get(id);
    if (span && CLOSING.has(event.type)) {
      span.to = at;
      open.delete(id);
    }
    if (event.type === 'reasoning')
      spans.push({
        kind: 'model',
        label: `Step ${event.step}`,
        from: Math.max(0, at - event.durationMs),
        to: at,
      });
    if (event.type === 'tool_called') begin('tool', event.tool);
    if (event.type === 'approval_requested') begin('wait', `Decision on ${event.tool}`);
    if (event.type === 'run_parked') begin('wait', 'Halted');
  }
  return { spans, total };
}
