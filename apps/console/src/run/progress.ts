import type { LiveText, RunEvent } from '@belay/contracts';

export interface Progress {
  readonly events: readonly RunEvent[];
  /** What the model has said so far in the step that it is on. */
  readonly live?: LiveText | undefined;
}

const ENDS_TEXT = new Set(['reasoning', 'model_failed', 'run_ended']);

export function receive({ events, live }: Progress, frame: RunEvent | LiveText): Progress {
  if (frame.type !== 'text') {
    if (frame.seq !== events.length) return { events, live };
    return { events: [...events, frame], live: ENDS_TEXT.has(frame.type) ? undefined : live };
  }
  const before = live?.step === frame.step && live.attempt === frame.attempt ? live : undefined;
  const reached = before?.offset ?? 0;
  if (frame.offset < reached) return { events, live };
  const text = (before?.text ?? '') + (frame.offset > reached ? '…' : '') + frame.text;
  return { events, live: { ...frame, text, offset: frame.offset + frame.text.length } };
}
