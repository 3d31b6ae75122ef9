import { readFileSync } from 'node:fs';
import { natsFilesIn } from '@belay/bus';
import { parse } from 'dotenv';
import { expect, test } from 'vitest';
import { examplesIn } from '../../../../test/support/doc-examples.ts';
import { readSettings, variables } from '../runtime/settings.ts';

const PAGE = 'docs/reference/variables.md';

/** The names in the first column of a page's tables. */
function variablesIn(page) {
  const cells = readFileSync(new URL(`../../../../${page}`, import.meta.url), 'utf8').match(/^\|[^|]+/gm);
  return cells.join('').match(/(?<=`)BELAY_[A-Z_]+(?=`)/g);
}

test('the manual lists exactly the variables that Belay reads', () => {
  const natsFiles = Object.values(natsFilesIn(new Proxy({}, { get: (_, name) => name })));
  const signIn = variablesIn('docs/guides/sign-in.md').filter((name) => name.startsWith('BELAY_OIDC_'));

  expect(new Set([...variablesIn(PAGE), ...signIn])).toEqual(
    new Set([...Object.keys(variables.shape), ...natsFiles]),
  );
});

test('its example of a .env file sets what it says', () => {
  const [{ text }] = examplesIn(PAGE);
  expect(readSettings(parse(text))).toMatchObject({ port: 8080, concurrency: 64, drainMs: 45_000 });
});
