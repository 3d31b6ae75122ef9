import { bigintAsJson, isLongInteger, UserError } from '@belay/contracts';

/** JSON text to send. A number past 2^53 may be rounded already, and Belay would take its digits as exact. */
export function exactText(value: unknown): string {
  return JSON.stringify(value, (key, item: unknown) => {
    if (typeof item !== 'number' || !isLongInteger(String(item))) return bigintAsJson(key, item);
    throw new UserError(`The number ${item} in "${key}" may be rounded; give its digits as a string.`);
  });
}
