import type { Site } from '../report.ts';

/** Reports a mapping that has none of the fields that decide its kind, or several. `what` is such as "A tool". */
export function checkOneOf<Key extends string>(
  what: string,
  keys: readonly Key[],
  draft: Partial<Record<Key, unknown>>,
  site: Site,
): void {
  const [first, second] = keys.filter((key) => draft[key] !== undefined);
  // With nothing left of it, the value was no mapping. With a flawed key, the writer meant to give one.
  const isExcused =
    (site.flawed && Object.keys(draft).length === 0) || keys.some((key) => site.at(key).flawed);
  if (second !== undefined) {
    site.at(second).error(`${what} cannot have both ${first} and ${second}.`, 'Remove one of them.');
  } else if (first === undefined && !isExcused) {
    site.error(`${what} needs one of: ${keys.join(', ')}.`, 'Add one of them.');
  }
}

/** Reports each of `keys` that is written where it would have no meaning. */
export function refuseFields<Key extends string>(
  keys: readonly Key[],
  draft: Partial<Record<Key, unknown>>,
  site: Site,
  reason: string,
): void {
  for (const key of keys) {
    const value = draft[key];
    const isEmpty = value === undefined || value === null || (Array.isArray(value) && value.length === 0);
    if (!isEmpty) site.at(key).error(reason, `Remove ${key}.`);
  }
}

export function checkListedOnce(names: readonly (string | undefined)[] | null | undefined, site: Site): void {
  const seen = new Set<string | undefined>();
  for (const [index, name] of (names ?? []).entries()) {
    if (name !== undefined && seen.has(name))
      site.at(index).error(`"${name}" is listed twice.`, 'Keep one of them.');
    seen.add(name);
  }
}
