import { expect, test } from 'vitest';
import { examplesIn } from '../../../test/support/doc-examples.ts';
import { parseAddress as parseKurrent } from './kurrent/address.ts';
import { parseAddress as parsePostgres } from './postgres/address.ts';

const urlsIn = (page) =>
  examplesIn(`docs/guides/${page}.md`).flatMap(({ text }) => text.match(/(?<=')\S+:\/\/[^']+/g) ?? []);

test('the URLs in the guides are valid, and name the servers that they seem to', () => {
  expect(new Set(['stores', 'postgres'].flatMap(urlsIn).map((url) => parsePostgres(url).name))).toEqual(
    new Set(['PostgreSQL at db.example.com:5432', 'PostgreSQL at db1:5432,db2:5432']),
  );
  expect(new Set(urlsIn('kurrentdb').map((url) => parseKurrent(url).name))).toEqual(
    new Set(['KurrentDB at localhost:2113', 'KurrentDB at db.example.com']),
  );
});
