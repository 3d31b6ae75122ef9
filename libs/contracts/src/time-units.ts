// The console loads this file by itself, so it imports nothing.
export const UNIT_MS: Record<string, number> = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000, ms: 1 };

/** The shortest exact spelling of a duration. */
export function formatDuration(ms: number): string {
  const [unit, size] = Object.entries(UNIT_MS).find(([, unitMs]) => ms >= unitMs && ms % unitMs === 0) ?? [
    'ms',
    1,
  ];
  return `${ms / size}${unit}`;
}

type Unit = 'd' | 'h' | 'm' | 's';

const PAIRS = [
  { large: 'm', small: 's', smallMs: 1000, inLarge: 60, below: 60 },
  { large: 'h', small: 'm', smallMs: 60_000, inLarge: 60, below: 48 },
] as const;
const DAYS = { large: 'd', small: 'h', smallMs: 3_600_000, inLarge: 24 } as const;

/** A minute or more, for people to read: rounded to the smaller of two units, which is left out if it is zero. */
export function inTwoUnits(ms: number): [amount: number, unit: Unit][] {
  const { large, small, smallMs, inLarge } =
    PAIRS.find((it) => Math.round(ms / it.smallMs) < it.below * it.inLarge) ?? DAYS;
  const total = Math.round(ms / smallMs);
  const whole: [number, Unit] = [Math.floor(total / inLarge), large];
  return total % inLarge === 0 ? [whole] : [whole, [total % inLarge, small]];
}
