import { expect, test } from 'vitest';
import { z } from 'zod';
import { nameIn, rolesIn } from './claims.ts';
import { SealedCookies } from './cookies.ts';
import { BEGIN } from './oidc.routes.ts';
import { requireSameOrigin } from './same-origin.ts';

const ANN = { iss: 'https://login.example', sub: '17', exp: 0 };

test('roles come from a list, one name, a path or a claim that is named by a URL', () => {
  const claims = {
    ...ANN,
    groups: ['a', 7],
    role: 'b',
    realm: { roles: ['c'] },
    'https://x.example/roles': ['d'],
  };
  const names = ['groups', 'role', 'realm.roles', 'https://x.example/roles', 'none.at.all'];

  expect(names.map((name) => rolesIn(claims, name))).toEqual([['a'], ['b'], ['c'], ['d'], []]);
});

test('a person is named by a claim that is theirs alone, and never as a part of Belay', () => {
  const claims = [
    { name: 'Ann' },
    { email: 'ann@x', preferred_username: 'ann' },
    { preferred_username: 'Admin' },
  ];

  expect(claims.map((it) => nameIn({ ...ANN, ...it }))).toEqual(['17', 'ann@x', 'Admin at login.example']);
});

test('a cookie opens at any gateway with the same secret, under its own name, until it expires', async () => {
  const at = (now, secret = 'shared') => new SealedCookies(secret, true, { now: () => now });
  const header = await at(0).seal('session', { name: 'ann' }, 60_000);
  const [cookie] = header.split(';');
  const schema = z.object({ name: z.string() });

  expect(header).toMatch(/^__Host-session=.*; HttpOnly; SameSite=Strict; Secure$/);
  expect(await at(59_000).open({ cookie: `other=1; ${cookie}` }, 'session', schema)).toEqual({ name: 'ann' });
  expect(await at(60_000).open({ cookie }, 'session', schema)).toBeUndefined();
  expect(await at(0, 'another').open({ cookie }, 'session', schema)).toBeUndefined();
  expect(
    await at(0).open({ cookie: cookie.replace('session', 'attempt') }, 'attempt', schema),
  ).toBeUndefined();
});

test('a change needs word from the browser that it comes from the console', () => {
  const post = (headers) => () => requireSameOrigin({ method: 'POST', headers }, 'http://belay.example');

  expect(post({ origin: 'http://belay.example' })).not.toThrow();
  for (const headers of [
    {},
    { origin: 'null' },
    { origin: 'http://belay.example:81' },
    { 'sec-fetch-site': 'none' },
  ])
    expect(post(headers)).toThrow("the console's own pages");
});

test('a sign-in returns only to a page of the console', () => {
  const places = ['/approvals/a-1?x=1', '//x.example', '/\\x.example', '/\t/x.example', 'https://x.example'];

  expect(places.filter((returnTo) => BEGIN.body.safeParse({ returnTo }).success)).toEqual([places[0]]);
});
