import { z } from 'zod';

const BINARY: Record<string, number> = { GiB: 2 ** 30, MiB: 2 ** 20, KiB: 2 ** 10 };
const UNIT_BYTES: Record<string, number> = { ...BINARY, GB: 1e9, MB: 1e6, KB: 1e3 };
const EXPECTED = 'expected a size above zero, such as 512MiB or 2GiB';

/** Bytes, from text such as `512MiB` or `2GB`. */
export const size = z.string({ error: EXPECTED }).transform((text, context) => {
  const [, amount, unit = ''] = /^(\d{1,6}(?:\.\d{1,3})?) ?([KMG]i?B)$/.exec(text) ?? [];
  const bytes = Math.round(Number(amount) * (UNIT_BYTES[unit] ?? Number.NaN));
  if (bytes > 0) return bytes;
  context.addIssue({ code: 'custom', message: EXPECTED });
  return z.NEVER;
});

/** An exact spelling of a size. */
export function formatSize(bytes: number): string {
  const units = Object.entries(UNIT_BYTES).toSorted(([, a], [, b]) => b - a);
  const [unit, unitBytes] = units.find(([, each]) => bytes % each === 0) ?? [' bytes', 1];
  return `${bytes / unitBytes}${unit}`;
}
