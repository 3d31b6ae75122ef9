import { expect, test } from 'vitest';
import { pin } from './testing/index.ts';
import { decideVersions, evolveVersions, type VersionsState } from './versions.ts';

const OLD = pin({ instructions: 'Old.' });
const NEW = pin({ instructions: 'New.' });

const publish = (state: VersionsState, { definition } = OLD, ifNew = false) =>
  decideVersions(state, { definition, by: 'ann', ifNew });
const FIRST = publish([]).reduce(evolveVersions, []);
const BOTH = publish(FIRST, NEW).reduce(evolveVersions, FIRST);

test('changed content makes the next version, from 1, and is stored whole', () => {
  expect(publish([])).toMatchObject([{ version: 1 }]);
  expect(publish(FIRST, NEW)).toEqual([
    {
      type: 'definition_published',
      name: 'shop',
      version: 2,
      definitionHash: NEW.hash,
      by: 'ann',
      content: NEW.definition,
    },
  ]);
});

test('unchanged content makes none', () => {
  expect(publish(BOTH, NEW)).toEqual([]);
});

test('going back on purpose is a new version, but an old replica rolls nothing back', () => {
  expect(publish(BOTH, OLD)).toMatchObject([{ version: 3, definitionHash: OLD.hash }]);
  expect(publish(BOTH, OLD, true)).toEqual([]);
});
