import { expect, test } from 'vitest';
import { pin } from './testing/index.ts';
import { evolveVersions, liveVersion, NO_VERSIONS, type VersionsState } from './versions-state.ts';
import { decideRetirement, decideVersions } from './versions.ts';

const OLD = pin({ instructions: 'Old.' });
const NEW = pin({ instructions: 'New.' });

const REPLICA = { before: undefined, watched: false };

const publish = (state: VersionsState, { definition } = OLD, folder?) =>
  decideVersions(state, { definition, by: 'ann', folder });
const FIRST = publish(NO_VERSIONS).reduce(evolveVersions, NO_VERSIONS);
const BOTH = publish(FIRST, NEW).reduce(evolveVersions, FIRST);

test('changed content makes the next version, from 1, and is stored whole', () => {
  expect(publish(NO_VERSIONS)).toMatchObject([{ version: 1 }]);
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
  expect(publish(BOTH, OLD, REPLICA)).toEqual([]);
});

test('a retired definition comes back as its next version, but not from an old replica', () => {
  const retire = (version) => decideRetirement(BOTH, { name: 'shop', version, by: 'ann' });
  const retired = retire(2).reduce(evolveVersions, BOTH);
  const back = publish(retired, NEW).reduce(evolveVersions, retired);

  expect(retire(1)).toEqual([]);
  expect([BOTH, retired, back].map(liveVersion)).toEqual([2, undefined, 3]);
  expect(back.versions.map(({ seq }) => seq)).toEqual([0, 1, 3]);
  expect(publish(retired, NEW, REPLICA)).toEqual([]);
});

test.each([
  ['is unchanged', OLD.hash, true, false],
  ['was edited back from what is live', NEW.hash, false, true],
  ['was seen to be edited back from something else', 'another hash', true, true],
  ['caught up late with a deployment that has been superseded', 'another hash', false, false],
])('old content in a folder that %s', (_, before, watched, isPublished) => {
  expect(publish(BOTH, OLD, { before: { 'agent shop': before }, watched })).toHaveLength(isPublished ? 1 : 0);
});

test("an upgrade gives new defaults to the live version's files, and does not bring older files back", () => {
  const { definition } = pin({ instructions: 'With new defaults.' });
  const from = (recompiledFrom) =>
    decideVersions(BOTH, { definition, by: 'ann', folder: REPLICA, recompiledFrom });
  expect([from(2), from(1)]).toMatchObject([[{ version: 3 }], []]);
});
