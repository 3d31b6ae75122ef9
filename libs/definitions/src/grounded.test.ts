import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { bundleOf, problemsOf } from './testing/temp-folder.ts';

const http = { url: 'http://tools.test' };
const text = { type: 'string' };
const flights = { type: 'array', items: { type: 'object', properties: { number: text } } };
const TOOLS = [
  { name: 'crm.customer', effect: 'read', http, untrusted: ['notes'] },
  { name: 'inbox', effect: 'read', http, untrusted: true },
  { name: 'book', http, untrusted: false, input: { type: 'object', properties: { to: text, flights } } },
  { name: 'ask', agent: 'b' },
];

function folder(entry, more = {}, files = {}) {
  const context = [{ name: 'profile', tool: 'crm.customer' }];
  const tools = ['crm.customer', { name: 'book', ...entry }];
  return {
    'tools/all.json': JSON.stringify(TOOLS),
    'agents/a.yaml': stringify({ name: 'a', context, tools, ...more }),
    'agents/b.yaml': 'name: b\n',
    ...files,
  };
}

test('sources are resolved when they are pinned, and a policy adds groundings of its own', async () => {
  const policy = {
    name: 'p',
    tools: [{ name: 'book', grounded: { to: 'user.card' }, ungrounded: 'forbidden' }],
  };
  const grounded = { 'flights.number': ['user', 'context.profile.trips', 'crm.customer.trips.number'] };

  const { definitions } = await bundleOf(
    folder({ grounded }, { policies: ['p'] }, { 'policies/p.yaml': stringify(policy) }),
  );

  const [{ grants, tools }] = definitions;
  expect(grants[1].grounded).toEqual([
    { arg: 'to', from: [{ kind: 'user', path: 'card' }], otherwise: 'forbidden', policy: 'p' },
    {
      arg: 'flights.number',
      from: [
        { kind: 'user' },
        { kind: 'context', name: 'profile', path: 'trips' },
        { kind: 'tool', name: 'crm.customer', path: 'trips.number' },
      ],
      otherwise: 'review',
    },
  ]);
  expect(grants[0].grounded).toBeUndefined();
  expect(tools.map(({ name, untrusted }) => [name, untrusted])).toEqual([
    ['book', undefined],
    ['crm.customer', ['notes']],
  ]);
});

test.each([
  [{ grounded: { to: ['inbx.from'] } }, /no tool named "inbx".*inbox/s],
  [{ grounded: { to: ['context.profil'] } }, /no context source named "profil".*profile/s],
  [{ grounded: { to: ['context'] } }, /names no context source/],
  [{ grounded: { to: ['input.card'] } }, /Write user\.card/],
  [{ grounded: { too: ['user'] } }, /no argument "too"/],
  [{ grounded: { 'flights.numbr': ['user'] } }, /flights of book has no field "numbr".*number/s],
  [{ grounded: { 'flights.0.number': ['user'] } }, /has no field "0"/],
  [{ grounded: { 'to.id': ['user'] } }, /to of book has no field "id"/],
  [{ grounded: { to: ['crm.customer.cards[0]'] } }, /keys parted by dots/],
  [{ grounded: { to: [] } }, /grounded\.to/],
  [{ grounded: { to: ['ask.output'] } }, /a model wrote/],
  [{ grounded: { to: ['inbox.from'] } }, /inbox marks this as untrusted/],
  [{ grounded: { to: ['crm.customer.notes.card'] } }, /marks this as untrusted/],
  [{ ungrounded: 'forbidden' }, /says nothing without grounded/],
])('%j is an error', async (entry, words) => {
  const errors = (await problemsOf(folder(entry))).filter((it) => it.includes('error'));
  expect(errors).toEqual([expect.stringMatching(words)]);
});

test.each([
  [
    ['crm.customer.cards'],
    [],
    [expect.stringMatching(/warning.*never calls crm.customer.*context.profile/s)],
  ],
  [['crm.customer.cards', 'user'], [], []],
  [['crm.customer.cards'], ['crm.customer'], []],
  [['crm.customer.cards'], ['ask'], []],
])('the sources %j, in an agent that also lists %j, give the warnings %j', async (to, others, warnings) => {
  const problems = await problemsOf(folder({}, { tools: [...others, { name: 'book', grounded: { to } }] }));
  expect(problems.filter((it) => it.includes('grounded'))).toEqual(warnings);
});

test('beside openapi, untrusted may name single operations, and nowhere else', async () => {
  const paths = Object.fromEntries(['list', 'sum'].map((id) => [`/${id}`, { get: { operationId: id } }]));
  const api = (untrusted) => ({
    'api.json': JSON.stringify({ openapi: '3.1.0', info: { title: 'Shop', version: '1' }, paths }),
    'tools/api.yaml': stringify({ name: 'api', openapi: { file: 'api.json', baseUrl: http.url }, untrusted }),
    'agents/a.yaml': 'name: a\ntools: [api.*]\n',
  });
  const marks = async (untrusted) =>
    (await bundleOf(api(untrusted))).definitions[0].tools.map((it) => it.untrusted);

  expect(await marks({ list: ['text'] })).toEqual([['text'], undefined]);
  expect(await marks(true)).toEqual([true, true]);
  expect(await problemsOf(api({ lst: true }))).toContainEqual(
    expect.stringContaining('no operation named "lst"'),
  );
  expect(
    await problemsOf({ 'tools/t.yaml': stringify({ name: 't', http, untrusted: { t: true } }) }),
  ).toContainEqual(expect.stringContaining('Only mcp and openapi take a mapping'));
});

test("the manual's example loads", async () => {
  const page = readFileSync(new URL('../../../docs/guides/grounding.md', import.meta.url), 'utf8');
  const files = [...page.matchAll(/```yaml\n# (\S+)\n([^`]*)```/g)].map(([, file, body]) => [file, body]);

  expect([files.length, await problemsOf(Object.fromEntries(files))]).toEqual([2, []]);
});
