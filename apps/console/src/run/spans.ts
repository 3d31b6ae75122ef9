import type { RunEvent } from '@belay/contracts';

/** Times are in milliseconds from the start of the run. */
export interface Span {
  readonly kind: 'model' | 'failure' | 'tool' | 'wait';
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
    if ((event.type === 'reasoning' || event.type === 'model_failed') && event.durationMs !== undefined)
      spans.push({
        kind: event.type === 'reasoning' ? 'model' : 'failure',
        label: `Step ${event.step}${event.type === 'reasoning' ? '' : ', failed'}`,
        from: Math.max(0, at - event.durationMs),
        to: at,
      });
    if (event.type === 'tool_called') begin('tool', event.tool);
    if (event.type === 'approval_requested') begin('wait', 'A decision');
    if (event.type === 'run_parked') begin('wait', 'Halted');
  }
  return { spans, total };
}

/** Together, pauses take at most this much room for each unit of work. */
const PAUSE_ROOM = 0.25;

/** Where a time falls on the axis, from 0 to 1. An hour's wait for a person would flatten all else, so it is shortened. */
export function axisOf(
  events: readonly RunEvent[],
  total: number,
): { place: (ms: number) => number; shortened: boolean } {
  const start = Date.parse(events[0]?.at ?? '');
  const pauses: { from: number; to: number }[] = [];
  for (const { type, at } of events) {
    const last = pauses.at(-1);
    if (last?.to === total && (type === 'run_resumed' || type === 'run_waiting'))
      last.to = Date.parse(at) - start;
    if (type === 'run_waiting') pauses.push({ from: Date.parse(at) - start, to: total });
  }
  const pausedBy = (ms: number): number =>
    pauses.reduce((all, { from, to }) => all + Math.max(0, Math.min(ms, to) - from), 0);
  const paused = pausedBy(total);
  const cut = paused === 0 ? 0 : Math.max(0, 1 - (PAUSE_ROOM * Math.max(1, total - paused)) / paused);
  return { place: (ms) => (ms - cut * pausedBy(ms)) / (total - cut * paused), shortened: cut > 0 };
}
