import { hashOf } from '@belay/contracts';
import { expect, test } from 'vitest';
import { decideControl, evolveControl, INITIAL_CONTROL } from './control.ts';
import { partHashes } from './publishing.ts';

const NONE = { budgets: [], alerts: [] };
const WIDE = { ...NONE, roles: [{ name: 'support', scopes: ['admin'] }] };
const NARROW = { ...NONE, roles: [{ name: 'support', scopes: ['runs:read'], definitions: ['retail'] }] };

function after(commands, at = '2030-01-01T00:00:00.000Z', from = INITIAL_CONTROL) {
  return commands.reduce(
    (state, command) =>
      decideControl(state, { by: 'ann', ...command }).reduce(
        (next, event) => evolveControl(next, { ...event, at, hash: '' }),
        state,
      ),
    from,
  );
}

const publish = (settings, folder?) => ({ type: 'publish_settings', settings, folder });

test('settings without roles keep the hash that they had', () => {
  expect(after([publish({ ...NONE, roles: [] })]).settingsHash).toBe(hashOf(NONE));
});

test('an old copy of the folder neither widens a role again nor removes it, and an edit does', () => {
  const rolesAfter = (settings, before) =>
    after([publish(WIDE), publish(NARROW), publish(settings, { before, watched: false })]).settings.roles;

  expect([rolesAfter(WIDE, undefined), rolesAfter(NONE, undefined)]).toEqual([NARROW.roles, NARROW.roles]);
  expect([rolesAfter(WIDE, partHashes(NARROW)), rolesAfter(NONE, partHashes(NARROW))]).toEqual([
    WIDE.roles,
    undefined,
  ]);
});

test('a sign-out is kept only until its cookie would have expired', () => {
  const signOut = (signInId, day) => ({
    type: 'sign_out',
    signInId,
    expiresAt: `2030-01-0${day}T00:00:00.000Z`,
  });
  const first = after([signOut('short', 2), signOut('long', 9)]);

  const later = after([signOut('new', 9)], '2030-01-03T00:00:00.000Z', first);

  expect([...later.signedOut.keys()]).toEqual(['long', 'new']);
});
