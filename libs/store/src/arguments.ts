import type { Row } from './commit.ts';
import type { NewRecord } from './event-store.ts';

const UUID = /^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/i;

export function assertInteger(name: string, value: number, least: number): void {
  if (!Number.isSafeInteger(value) || value < least) {
    throw new TypeError(`${name} must be an integer from ${least}, not ${value}.`);
  }
}

export function rowsOf(records: readonly NewRecord[]): Row[] {
  return records.map(({ id, type, json }) => [id, type, json]);
}

/** Catches a caller's mistake before it joins a group, where it would fail the appends of others too. */
export function assertAppend(stream: string, expected: number, records: readonly NewRecord[]): void {
  assertInteger('expected', expected, -1);
  if (records.length === 0) throw new TypeError('An append needs at least one record.');
  // UTF-8 cannot hold a lone surrogate, so such text would not come back as it was given.
  if (stream === '' || !stream.isWellFormed()) throw new TypeError('A stream needs a well-formed name.');
  for (const { id, type, json } of records) {
    if (!UUID.test(id)) throw new TypeError(`A record's id must be a UUID, not ${JSON.stringify(id)}.`);
    if (!type.isWellFormed() || !json.isWellFormed()) {
      throw new TypeError(`Record ${id} holds a lone surrogate that is not escaped.`);
    }
  }
}
