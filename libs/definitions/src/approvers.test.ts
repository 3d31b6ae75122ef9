import { expect, it } from 'vitest';
import { bundleOf, problemsOf } from './testing/temp-folder.ts';

const folder = (entry: string, fields = '') => ({
  'belay.yaml': `models: { default: { model: gpt-4o } }
roles:
  finance: { scopes: [approvals:decide] }
  reader: { scopes: [runs:read] }
  elsewhere: { scopes: [approvals:decide], definitions: [b] }`,
  'agents/a.yaml': `name: a\ntools: [{ name: refund, ${entry} }]\n${fields}`,
  'agents/b.yaml': 'name: b',
  'tools/all.yaml': `{ name: refund, description: Refund., http: { url: 'http://a.test' },
    input: { type: object, properties: { amount: { type: number } } } }`,
});
const rule = (fields: string) => `rules: [{ when: args.amount > 1, ${fields} }]`;

it('pins by, quorum and edit only where they say something', async () => {
  const pinned = async (fields, edit) => {
    const [{ grants, approvals }] = (await bundleOf(folder(rule(fields), `approvals: { edit: ${edit} }`)))
      .definitions;
    return JSON.stringify([grants[0].rules[0], approvals]).match(/"(by|quorum|edit)":[^,}]+/g);
  };
  expect(await pinned('then: review, by: finance, quorum: 2', '[amount]')).toEqual([
    '"by":"finance"',
    '"quorum":2',
    '"edit":["amount"]',
  ]);
  expect(await pinned('then: confirm', 'false')).toEqual(['"edit":[]']);
  expect(await pinned('then: review, quorum: 1', 'true')).toBeNull();
});

it.each([
  [rule('then: review, by: finanse'), '', /error.*no role named "finanse".*finance/s],
  [rule('then: forbidden, by: finance'), '', /error.*Remove by/s],
  [rule('then: confirm, quorum: 2'), '', /error.*Remove quorum/s],
  [rule('then: review, quorum: 0'), '', /error.*quorum/s],
  ['authority: review, by: finance', '', /error.*by/s],
  [rule('then: review, by: elsewhere'), '', /error.*does not apply to a/s],
  [rule('then: review, by: reader'), '', /warning.*approvals:decide/s],
  ['authority: review', 'approvals: { edit: [amont] }', /warning.*"amont".*amount/s],
  ['authority: confirm', 'driver: mcp_external', /error.*no customer/s],
  [rule('then: confirm'), "triggers: [{ schedule: '0 9 * * *' }]", /warning.*no customer/s],
])('reports %s %s', async (entry, fields, words) => {
  expect(await problemsOf(folder(entry, fields))).toEqual([expect.stringMatching(words)]);
});
