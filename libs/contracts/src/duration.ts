import { z } from 'zod';
import { UNIT_MS } from './time-units.ts';

export { formatDuration } from './time-units.ts';

/** Milliseconds, from text such as `500ms`, `30s`, `10m`, `24h` or `7d`. */
export const duration = z.string({ error: 'expected a duration such as 30s' }).transform((text, context) => {
  const [, amount, unit = ''] = /^(\d{1,9}(?:\.\d{1,3})?)(ms|s|m|h|d)$/.exec(text) ?? [];
  const ms = Math.round(Number(amount) * (UNIT_MS[unit] ?? Number.NaN));
  if (ms <= 3650 * 86_400_000) return ms;
  context.addIssue({ code: 'custom', message: 'expected a duration such as 500ms, 30s, 10m, 24h or 7d' });
  return z.NEVER;
});
