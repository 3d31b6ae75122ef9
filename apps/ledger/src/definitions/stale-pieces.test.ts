import { partHashes } from '@belay/core';
import { pin } from '@belay/core/testing';
import { expect, test } from 'vitest';
import { actor, ledgersAt } from '../testing/running-ledger.ts';

const { definition: base } = pin();
const bundleOf = (...changes) => ({
  definitions: [Object.assign({}, base, ...changes)],
  budgets: [],
  alerts: [],
});
const told = (instructions) => ({ instructions });
const model = (timeoutMs) => ({ models: [{ ...base.models[0], timeoutMs }] });
const tools = (description) => ({ tools: base.tools.with(0, { ...base.tools[0], description }) });
const budget = (limit) => ({ budgets: [{ name: 'money', limit, per: 'day', timezone: 'UTC' }] });
const skill = (instructions) => ({ skills: [{ name: 'tone', description: 'Tone.', instructions }] });

/** A server that watches a folder, which first holds `bundle`. */
async function watching(bundle) {
  const { definitions } = await (await ledgersAt('2030-01-01T00:00Z')).start();
  let before;
  async function edit(next) {
    const { heldBack } = await definitions.publishFolder(next, { before, watched: before !== undefined });
    before = partHashes(next);
    return heldBack;
  }
  await edit(bundle);
  return { definitions, edit, live: async () => (await definitions.read({ name: 'shop' })).definition };
}

test.each([
  ['agent', 'model', told('Bad.'), told('Good.'), model(1), model(2)],
  ['agent', 'tool', told('Bad.'), told('Good.'), tools('One.'), tools('Two.')],
  ['agent', 'budget', told('Bad.'), told('Good.'), budget('1'), budget('2')],
  ['agent', 'skill', told('Bad.'), told('Good.'), skill('One.'), skill('Two.')],
  ['agent', 'time zone', told('Bad.'), told('Good.'), {}, { timezone: 'Europe/Oslo' }],
  ['tool', 'agent', tools('Bad.'), tools('Good.'), told('One.'), told('Two.')],
])('a replaced %s does not come back with an edit to the %s', async (_a, _b, bad, good, first, second) => {
  const { definitions, edit, live } = await watching(bundleOf(bad, first));
  await definitions.publish({ bundle: bundleOf(good, first), actor });

  expect(await edit(bundleOf(bad, second))).toEqual(['agent shop']);
  expect(await edit(bundleOf(bad, first))).toEqual(['agent shop']);
  expect(await live()).toMatchObject(good);

  expect(await edit(bundleOf(good, second))).toEqual([]);
  expect(await live()).toMatchObject({ ...good, ...second });
});

test('a retired agent does not come back with an edit to its model', async () => {
  const { definitions, edit } = await watching(bundleOf());
  await definitions.retire({ name: 'shop', actor });
  expect(await edit(bundleOf(model(1)))).toEqual(['agent shop']);
});

test('one edit may undo one thing and change another', async () => {
  const { edit } = await watching(bundleOf(told('First.')));
  await edit(bundleOf(told('Second.')));
  expect(await edit(bundleOf(told('First.'), model(1)))).toEqual([]);
});

test('an agent whose file is deleted and put back is published again', async () => {
  const { edit, live } = await watching(bundleOf(told('Back.')));
  await edit({ ...bundleOf(), definitions: [] });
  expect(await edit(bundleOf(told('Back.')))).toEqual([]);
  expect(await live()).toMatchObject(told('Back.'));
});
