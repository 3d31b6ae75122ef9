/** The milliseconds that a Retry-After header asks for, as seconds or as a date. Undefined if it is neither. */
export function waitAskedBy(header: string, nowMs: number): number | undefined {
  const value = header.trim();
  // Date.parse would also read "-5" as a date.
  const untilDate = /^[A-Za-z]{3}/.test(value) ? Date.parse(value) - nowMs : Number.NaN;
  const ms = /^\d+(?:\.\d+)?$/.test(value) ? Number(value) * 1000 : untilDate;
  return Number.isNaN(ms) ? undefined : Math.max(Math.ceil(ms), 0);
}
