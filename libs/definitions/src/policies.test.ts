import { holdsStaleContent, partHashes } from '@belay/core';
import { describe, expect, test } from 'vitest';
import { bundleOf, problemsOf, type Files } from './testing/temp-folder.ts';

const tool = (name, method, more = '') =>
  `- { name: ${name}, description: d, http: { method: ${method}, url: 'http://127.0.0.1:1' }, ` +
  `input: { type: object, properties: { id: { type: string }, amount: { type: number } } }, ${more} }\n`;
const TOOLS =
  tool('refund', 'POST') +
  tool('order', 'GET', 'effect: read') +
  tool('cached', 'GET', 'effect: read, fallback: order') +
  tool('pay', 'POST', 'fallback: refund') +
  '- { name: ask, description: d, agent: child }\n';

const RULE = 'rules: [{ when: args.amount > 50, then: review }]';
const ORDER = "lookup: [{ name: o, tool: order, args: { id: '{{ args.id }}' } }]";
const READS = 'rules: [{ when: lookup.o.closed, then: forbidden }]';
const policy = (name, ...entries) =>
  `name: ${name}\ntools:\n${entries.map((it) => `  - { ${it} }\n`).join('')}`;

function folder(entry: string, tools = 'refund', more: Files = {}): Files {
  return {
    'tools/all.yaml': TOOLS,
    'agents/child.yaml': 'name: child\n',
    'agents/a.yaml': `name: a\npolicies: [p]\ntools: [${tools}]\n`,
    'policies/p.yaml': policy('p', entry),
    ...more,
  };
}
const agentOf = async (files: Files) => (await bundleOf(files)).definitions[0];
const both = (second) => ({
  'agents/a.yaml': 'name: a\npolicies: [q, p]\ntools: [refund]\n',
  'policies/q.yaml': policy('q', second),
});

describe('a policy', () => {
  test("adds to the agent's own entry, and is pinned with all that it reaches", async () => {
    const shared = `name: refund, bind: { id: input.id }, ${ORDER}, ${READS}, spend: [{ budget: coupons, amount: 1 }]`;
    const files = folder(shared, `{ name: refund, authority: auto, ${RULE} }`);

    expect(await problemsOf(files)).toEqual([]);
    expect(await agentOf(files)).toMatchObject({
      policies: [{ name: 'p' }],
      grants: [
        {
          name: 'refund',
          authority: 'auto',
          bind: { id: 'input.id' },
          boundBy: { id: 'p' },
          lookup: [{ name: 'o', policy: 'p' }],
          rules: [{ when: 'lookup.o.closed', policy: 'p' }, { when: 'args.amount > 50' }],
          spend: [{ budget: 'coupons', policy: 'p' }],
        },
      ],
      tools: [{ name: 'order' }, { name: 'refund' }],
      budgets: [{ name: 'coupons' }],
    });
  });

  test('grants no tool, and leaves alone an agent that does not name it', async () => {
    const child = { 'agents/child.yaml': 'name: child\ntools: [refund]\n' };
    const [a, other] = (await bundleOf(folder(`name: refund, ${RULE}`, 'order', child))).definitions;

    expect([a.grants, a.tools]).toMatchObject([[{ name: 'order' }], [{ name: 'order' }]]);
    expect([other.policies, other.grants[0].rules]).toEqual([undefined, []]);
  });

  test('holds beside another, and what both say alike is done once', async () => {
    const same = `name: refund, bind: { id: input.id }, ${ORDER}, ${READS}`;
    const spend = (amount) =>
      `spend: [{ budget: coupons, amount: 1 }, { budget: coupons, amount: ${amount} }]`;
    const [grant] = (await agentOf(folder(`${same}, ${spend(2)}`, '', both(`${same}, ${spend(3)}`)))).grants;

    expect(grant.rules.map((it) => it.policy)).toEqual(['p', 'q']);
    expect(grant.lookup).toHaveLength(1);
    expect(grant.spend.map(({ amount }) => amount).toSorted()).toEqual(['1', '2', '3']);
  });

  test("has a wildcard that yields to no entry, its own or the agent's", async () => {
    const always = (reason) => `rules: [{ when: true, then: review, reason: ${reason} }]`;
    const files = folder('', '{ name: shop.clear, authority: auto }, shop.*', {
      'policies/p.yaml': policy('p', `name: shop.*, ${always('all')}`, `name: shop.clear, ${always('one')}`),
      'tools/shop.yaml': "name: shop\nopenapi: { file: shop.yaml, baseUrl: 'http://127.0.0.1:1' }",
      'shop.yaml':
        'openapi: 3.1.0\npaths: { /o: { get: { operationId: list }, delete: { operationId: clear } } }',
    });
    const { grants } = await agentOf(files);
    expect(grants.map(({ name, rules }) => [name, ...rules.map(({ reason }) => reason)])).toEqual([
      ['shop.clear', 'all', 'one'],
      ['shop.list', 'all'],
    ]);
  });

  test('keeps its own grounding and what follows from it, whatever the others allow', async () => {
    const files = folder('name: refund, grounded: { id: [order] }, ungrounded: forbidden', '', {
      ...both('name: refund, grounded: { id: [user] }'),
      'agents/a.yaml':
        'name: a\npolicies: [q, p]\ntools: [order, { name: refund, grounded: { id: [user, order] } }]',
    });
    const { grounded } = (await agentOf(files)).grants[1];
    expect(grounded.map((it) => [it.policy, it.from.map(({ kind }) => kind), it.otherwise])).toEqual([
      ['p', ['tool'], 'forbidden'],
      ['q', ['user'], 'review'],
      [undefined, ['user', 'tool'], 'review'],
    ]);
  });

  test('guards a tool that the agent has without listing it', async () => {
    const agent = { 'agents/a.yaml': 'name: a\npolicies: [p]\nmemory: { key: input.id }\n' };
    const files = folder("name: remember, rules: [{ when: args.note == '', then: forbidden }]", '', agent);
    expect((await agentOf(files)).grants[0]).toMatchObject({ name: 'remember', rules: [{ policy: 'p' }] });
  });

  test('may bind the input of a child, whose own policy binds from that input', async () => {
    const child = { 'agents/child.yaml': 'name: child\npolicies: [p]\ntools: [refund]\n' };
    const binds = 'name: refund, bind: { id: input.id }';
    const bound = { ...child, 'policies/p.yaml': policy('p', binds, 'name: ask, bind: { input: input }') };

    expect(await problemsOf(folder(binds, 'ask, refund', child))).toEqual([
      expect.stringContaining('The model would choose the input of child'),
    ]);
    expect(await problemsOf(folder(binds, 'ask', bound))).toEqual([]);
  });
});

test.each([
  [
    'a misspelt tool',
    folder(`name: refnud, ${RULE}`),
    /^policies\/p.yaml:3:\d+.* error.*no tool named "refnud".*refund/s,
  ],
  [
    'a misspelt argument',
    folder('name: refund, bind: { di: input.id }'),
    /^policies\/p.yaml:3.* error.*no argument "di"/s,
  ],
  [
    'an authority',
    folder('name: refund, authority: auto'),
    /^policies\/p.yaml:3.* error.*Unknown field "authority"/s,
  ],
  ['a free choice of input', folder('name: ask, modelChoosesInput: true', 'ask'), /error.*Unknown field/s],
  [
    'a lookup that writes',
    folder(`name: refund, lookup: [{ name: o, tool: refund }], ${READS}`),
    /error.*Only a read/s,
  ],
  [
    'a lookup that only the agent has',
    folder(`name: refund, ${READS}`, `{ name: refund, ${ORDER}, ${READS} }`),
    /^policies\/p.yaml:3.* error.*no lookup named "o"/s,
  ],
  [
    'a source that the agent lacks',
    folder('name: refund, rules: [{ when: context.member.frozen, then: forbidden }]'),
    /^policies\/p.yaml:3.* error.*The agent a has no context source named "member"/s,
  ],
  [
    "a binding that differs from the agent's",
    folder('name: refund, bind: { id: input.id }', '{ name: refund, bind: { id: input.other } }'),
    /^agents\/a.yaml:3.* error.*binding of id differs from the one at policies\/p.yaml:3/s,
  ],
  [
    "a lookup that differs from another policy's",
    folder(
      `name: refund, ${ORDER}, ${READS}`,
      '',
      both(`name: refund, lookup: [{ name: o, tool: order }], ${READS}`),
    ),
    /^policies\/p.yaml:3.* error.*lookup o differs from the one at policies\/q.yaml:3/s,
  ],
  [
    'a fallback that is not listed',
    folder(`name: order, ${RULE}`, 'cached'),
    /^agents\/a.yaml:2.* error.*falls back to order/s,
  ],
  [
    'a fallback that is not guarded',
    folder(`name: pay, ${RULE}`, 'pay, refund'),
    /warning.*falls back to refund/s,
  ],
  [
    'a child without the policy',
    folder(`name: refund, ${RULE}`, 'refund, ask', { 'agents/child.yaml': 'name: child\ntools: [refund]\n' }),
    /warning.*can start child, which has refund without the policy p/s,
  ],
  [
    'a policy for other tools',
    folder(`name: refund, ${RULE}`, 'order'),
    /warning.*guards none of this agent's tools/s,
  ],
  [
    'a policy that nobody names',
    folder('name: refund', '', { 'agents/a.yaml': 'name: a\n' }),
    /warning.*No agent names/s,
  ],
  [
    'a policy that is missing',
    folder('', 'refund', { 'policies/p.yaml': '' }),
    /^agents\/a.yaml:2.* error.*no policy named "p"/s,
  ],
  [
    'two policies of one name',
    folder('name: refund', 'refund', { 'policies/z.yaml': policy('p', 'name: refund') }),
    /error.*policy "p" appears twice/s,
  ],
  ['a lookup that nothing reads', folder(`name: refund, ${ORDER}`), /warning.*Nothing reads the lookup o/s],
])('belay check reports %s', async (_, files, problem) => {
  expect(await problemsOf(files)).toContainEqual(expect.stringMatching(problem));
});

test('a policy that cannot be read publishes nothing, and is the only problem', async () => {
  const files = folder('', 'refund', { 'policies/p.yaml': 'name: p\ntools: [' });
  expect(await problemsOf(files)).toEqual([expect.stringMatching(/^policies\/p.yaml:2.* error/)]);
});

describe("an old replica's folder", () => {
  const version = (limit: number, own: string) =>
    agentOf(
      folder(
        `name: refund, bind: { id: '"${limit}"' }, rules: [{ when: args.amount > ${limit}, then: review }]`,
        own,
      ),
    );
  const [LOOSE, TIGHT] = ['{ name: refund, authority: auto }', 'refund'];

  test.for([
    ['an old policy with a new agent', 90, 'refund, order', true],
    ['an old agent with a new policy', 5, LOOSE, true],
    ['the live agent with a new policy', 5, TIGHT, false],
  ] as const)('that holds %s', async ([, limit, own, isStale]) => {
    const versions = [await version(90, LOOSE), await version(10, TIGHT)];
    const before = partHashes({ definitions: [versions[0]], budgets: [], alerts: [] });
    const wanted = await version(limit, own);
    expect(holdsStaleContent(wanted, versions[1], versions, { before, watched: false })).toBe(isStale);
  });
});
