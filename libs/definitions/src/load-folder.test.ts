import { join } from 'node:path';
import { bundle as bundleSchema, hashOf } from '@belay/contracts';
import { describe, expect, it } from 'vitest';
import { formatProblem, loadFolder } from './index.ts';
import { bundleOf, load, problemsOf, tempFolder } from './testing/temp-folder.ts';

const FULL = {
  'belay.yaml': `
models:
  default:
    model: \${MODEL}
    apiKey: \${KEY}
    price: { input: 2.5, output: 10, cachedInput: 1.25 }
    standIn: ./scripts/../stand-in.ts
  unused: { model: other }
budgets:
  offers: { limit: "1.50", per: month, timezone: Europe/Paris }
  model-cost: { limit: 1e-7, per: total }
  unused: { limit: 500, per: day }
alerts:
  - on: [run_failed, approval_requested]
    webhook: { url: "\${ALERT_URL}" }
`,
  'stand-in.ts': 'export default () => ({ text: "hi" });',
  'tools/crm.yaml': `
- name: issue_coupon
  description: Costs \${NOTHING}.
  effect: idempotent
  input: { type: object, required: [id], properties: { id: { type: string }, value: { type: number } } }
  http: { url: "\${CRM}/members/{id}/coupons", headers: { authorization: "Bearer \${TOKEN}" } }
  timeout: 10s
  failedWhen: result.ok == false
  fallback: cached
  reconcile: { tool: list_coupons, args: { id: "{{ args.id }}" }, happened: size(result) > 0 }
- { name: cached, effect: read, fallback: mirror, http: { url: "http://crm.test/cached" } }
- { name: mirror, effect: read, http: { method: GET, url: "http://crm.test/mirror" } }
- { name: list_coupons, effect: read, http: { url: "http://crm.test/coupons" } }
- { name: get_member, effect: read, http: { url: "http://crm.test/member" } }
- { name: unused, http: { url: "http://crm.test/unused" } }
`,
  'agents/a.yaml': `
name: a
instructions: Win back members.
model: { budget: model-cost }
tools:
  - mirror
  - name: issue_coupon
    bind: { id: input.memberId }
    lookup:
      - { name: member, tool: get_member, args: { id: "{{ args.id }}" } }
    rules:
      - { when: "args.value > 20", then: review }
      - { when: "!lookup.member.consented", then: forbidden, reason: no consent }
    spend:
      - { budget: offers, amount: 1, key: args.id }
`,
};

const hashWith = async (files) => hashOf((await bundleOf({ ...FULL, ...files })).definitions[0]);

describe('the pinned form', () => {
  it('fills in every default', async () => {
    const { bundle, problems } = await load({
      'agents/a.yaml': 'name: a\ntools: [ping]',
      'tools/ping.yaml': 'name: ping\nhttp: { url: "https://example.test" }',
    });
    expect(problems).toEqual([]);
    expect(bundle.definitions).toStrictEqual([
      {
        name: 'a',
        driver: 'loop',
        autonomy: 'act',
        timezone: 'UTC',
        instructions: '',
        model: { use: 'default' },
        grants: [{ name: 'ping', authority: 'review', bind: {}, lookup: [], rules: [], spend: [] }],
        approvals: { expiresInMs: 86_400_000, separate: false },
        loop: { maxSteps: 25, maxToolCalls: 100, maxRepeats: 5, timeoutMs: 900_000 },
        models: [
          {
            name: 'default',
            model: 'gpt-4o',
            baseUrl: 'https://api.openai.com/v1',
            api: 'chat',
            stream: true,
            params: {},
            timeoutMs: 300_000,
            attempts: 4,
            untilTimeout: true,
          },
        ],
        tools: [
          {
            name: 'ping',
            description: '',
            scope: 'tools:ping',
            effect: 'write',
            input: { type: 'object', properties: {} },
            connection: { kind: 'http', method: 'POST', url: 'https://example.test', headers: {} },
            timeoutMs: 30_000,
            attempts: 3,
            pool: 'default',
          },
        ],
        budgets: [],
      },
    ]);
  });

  it('carries exactly what the agent reaches', async () => {
    const bundle = await bundleOf(FULL);
    const [{ models, tools, budgets, grants }] = bundle.definitions;
    expect(bundleSchema.parse(bundle)).toStrictEqual(bundle);
    expect(models).toMatchObject([{ name: 'default', model: '${MODEL}', standIn: 'stand-in.ts' }]);
    expect(tools.map(({ name }) => name)).toEqual([
      'cached',
      'get_member',
      'issue_coupon',
      'list_coupons',
      'mirror',
    ]);
    expect(budgets.map(({ limit }) => limit)).toEqual(['0.0000001', '1.5']);
    expect(bundle.budgets).toHaveLength(3);
    expect(grants).toMatchObject([
      { name: 'mirror', authority: 'auto' },
      {
        authority: 'review',
        rules: [
          { outcome: 'review', reason: 'matched the rule args.value > 20' },
          { outcome: 'forbidden', reason: 'no consent' },
        ],
        spend: [{ budget: 'offers', amount: '1', key: 'args.id' }],
      },
    ]);
  });

  it('changes with the content, and with nothing else', async () => {
    const hash = await hashWith({});
    expect(await hashWith({ 'agents/a.yaml': `# A comment\n${FULL['agents/a.yaml']}autonomy: act\n` })).toBe(
      hash,
    );
    expect(await hashWith({ 'tools/crm.yaml': FULL['tools/crm.yaml'].replace('/unused', '/moved') })).toBe(
      hash,
    );
    expect(hashOf((await bundleOf(FULL, { MODEL: 'm', TOKEN: 't' })).definitions[0])).toBe(hash);
    expect(
      await hashWith({ 'tools/crm.yaml': FULL['tools/crm.yaml'].replace('/mirror', '/moved') }),
    ).not.toBe(hash);
  });

  it('takes a model by its name alone, and lists whose entries are commented out', async () => {
    const { definitions } = await bundleOf({
      'belay.yaml': 'models:\n  small:\n    model:\n    standIn: s.js\nbudgets:\nalerts:',
      's.js': '',
      'agents/a.yaml': 'name: a\nmodel: small\ntools:\n  # - ping',
    });
    expect(definitions).toMatchObject([{ model: { use: 'small' }, models: [{ model: '' }], grants: [] }]);
  });
});

describe('variables', () => {
  const unset = async (environment) =>
    (await problemsOf(FULL, environment)).map((line) => /variable (\w+)/.exec(line)[1]);

  it('warns of unset ones in connection settings, but not for a model that will use its stand-in', async () => {
    expect(await unset({})).toEqual(['ALERT_URL', 'CRM', 'TOKEN']);
    expect(await unset({ MODEL: 'm', CRM: 'http://crm.test' })).toEqual(['KEY', 'ALERT_URL', 'TOKEN']);
  });

  it('warns of a literal secret without repeating it', async () => {
    const { bundle, problems } = await load({
      'belay.yaml': `models: { default: { model: m, apiKey: hunter2 } }
alerts: [{ on: [run_failed], webhook: { url: "https://me:hunter2@a.test", secret: hunter2 } }]`,
      'tools/t.yaml': 'name: t\nhttp: { url: "https://a.test", headers: { Authorization: Bearer hunter2 } }',
    });
    expect(bundle).toBeDefined();
    expect(problems.map(({ field }) => field)).toEqual([
      'models.default.apiKey',
      'alerts[0].webhook.url',
      'alerts[0].webhook.secret',
      'http.headers.Authorization',
    ]);
    expect(JSON.stringify(problems)).not.toContain('hunter2');
  });
});

describe('the folder itself', () => {
  it.each(['missing', 'file', 'empty'])('points to belay init when it is %s', async (name) => {
    const dir = join(tempFolder({ file: '', 'empty/notes.txt': '' }), name);
    const { bundle, problems } = await loadFolder(dir, { environment: {} });
    expect(bundle).toBeUndefined();
    expect(problems.map(formatProblem)).toEqual([expect.stringMatching(/^error: .*`belay init`/)]);
  });

  it('passes over hidden files, backups, declarations and tests', async () => {
    const names = [
      '.t.yaml',
      '.#t.yaml',
      '#t.yaml#',
      't.yaml~',
      't.yaml.bak',
      't.d.ts',
      't.test.ts',
      'README.md',
    ];
    const files = names.flatMap((name) => ['tools', 'agents'].map((folder) => [`${folder}/${name}`, '{{{']));
    expect(await problemsOf(Object.fromEntries(files))).toEqual([]);
  });

  it('refuses two settings files', async () => {
    expect(await problemsOf({ 'belay.yml': '' })).toEqual([
      'belay.yml:1:1: error: The folder already has belay.yaml. Merge the two files.',
    ]);
  });

  it('stops listing problems at a limit, and still fails', async () => {
    const { bundle, problems } = await load({ 'agents/a.yaml': `name: a\ntools: [${'1,'.repeat(1500)}]` });
    expect(bundle).toBeUndefined();
    expect(problems).toHaveLength(1001);
    expect(problems.at(-1).message).toBe('Only the first 1000 problems are listed.');
  });
});
