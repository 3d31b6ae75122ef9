import type { HaltRequest } from '@belay/contracts';
import { expect, test } from 'vitest';
import {
  decideControl,
  evolveControl,
  haltCovering,
  INITIAL_CONTROL,
  type ControlCommand,
} from './control.ts';
import { keyIdOf, keyWithHash } from './keys.ts';

const AT = '2026-03-02T12:00:00.000Z';
const KEY_HASH = 'a'.repeat(64);
const by = 'admin';
const create: ControlCommand = {
  type: 'create_key',
  grant: { name: 'ci', scopes: ['runs:read'] },
  keyHash: KEY_HASH,
  by,
};
const revoke: ControlCommand = { type: 'revoke_key', keyId: keyIdOf(KEY_HASH), by: 'bob' };
const place = (halt: HaltRequest = {}): ControlCommand => ({ type: 'place_halt', halt, by });
const lift: ControlCommand = { type: 'lift_halt', haltId: 'halt_1', by };

function publish(limit: string, folder?): ControlCommand {
  const budgets = [{ name: 'money', limit, per: 'day', timezone: 'UTC' } as const];
  return { type: 'publish_settings', settings: { budgets, alerts: [] }, folder, by };
}

function after(...commands: ControlCommand[]) {
  return commands.reduce((before, command) => {
    const decided = decideControl(before, command);
    if (!Array.isArray(decided)) throw new Error(decided.message);
    return decided.reduce((state, event) => evolveControl(state, { ...event, at: AT }), before);
  }, INITIAL_CONTROL);
}

test.each([[[create]], [[create, revoke]], [[place()]], [[place(), lift]], [[publish('1')]]])(
  'the last of these commands is safe to repeat (%#)',
  (commands) => {
    expect(decideControl(after(...commands), commands.at(-1)!)).toEqual([]);
  },
);

test.each([revoke, lift])('$type of something that never was is refused', (command) => {
  expect(decideControl(INITIAL_CONTROL, command)).toMatchObject({ code: 'not_found' });
});

test('a key records who made and revoked it, and a resend does not revive it', () => {
  expect([...after(create, revoke, create).keys.values()]).toMatchObject([
    { createdBy: 'admin', revokedBy: 'bob', revokedAt: AT },
  ]);
});

const rotate = (letter): ControlCommand => ({
  type: 'rotate_key',
  keyId: keyIdOf(KEY_HASH),
  keyHash: letter.repeat(64),
  by,
});

test('only the latest secret of a key works, even after resends of the earlier ones', () => {
  const state = after(create, rotate('b'), rotate('c'), rotate('b'), create);
  const found = ['a', 'b', 'c'].map((letter) => keyWithHash(state, letter.repeat(64))?.keyId);
  expect(found).toEqual([undefined, undefined, keyIdOf(KEY_HASH)]);
});

test('rotating does not revive a revoked key', () => {
  expect(decideControl(after(create, revoke), rotate('b'))).toMatchObject({ code: 'conflict' });
});

test('stored keys of one name both work, and a third is refused or numbered', () => {
  const twin = { type: 'key_created', keyId: 'twin', keyHash: 'b', ...create.grant, by, at: AT };
  const state = evolveControl(after(create), twin);
  expect([KEY_HASH, 'b'].map((hash) => keyWithHash(state, hash)?.name)).toEqual(['ci', 'ci']);
  const third = { ...create, keyHash: 'c' };
  expect(decideControl(state, third)).toMatchObject({ code: 'conflict' });
  expect(decideControl(state, { ...third, numbered: true })).toMatchObject([{ name: 'ci 2' }]);
});

test('a stale lift does not end a newer halt on the same target', () => {
  expect(after(place(), lift, place(), lift).halts).toMatchObject([{ haltId: 'halt_2' }]);
});

test.each([
  [{}, ['shop pay', 'shop look', 'shop', 'bank pay']],
  [{ definition: 'shop' }, ['shop pay', 'shop look', 'shop']],
  [{ tool: 'pay' }, ['shop pay', 'bank pay']],
  [{ definition: 'shop', tool: 'pay' }, ['shop pay']],
])('a halt on %j covers %j', (target, expected) => {
  const covered = ['shop pay', 'shop look', 'shop', 'bank pay'].filter((work) => {
    const [definition, tool] = work.split(' ');
    return haltCovering(after(place(target)), definition, tool);
  });
  expect(covered).toEqual(expected);
});

test('old settings come back only when someone asks for that', () => {
  const limitAfter = (last: ControlCommand) =>
    after(publish('9'), publish('1'), last).settings.budgets[0]?.limit;
  expect([limitAfter(publish('9', { before: undefined, watched: false })), limitAfter(publish('9'))]).toEqual(
    ['1', '9'],
  );
});
