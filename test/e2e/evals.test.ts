// `belay eval`. The agent, the customer and the judge are scripts here: no test shows that a real model judges well.
import { cpSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { parse } from 'yaml';
import { createProject, ROOT } from '../support/belay.ts';
import { startModelServer } from '../support/model-server.ts';
import { json, startToolServer } from '../support/tool-server.ts';

let model, shop;

/** As an agent, it makes the calls that a message lists as JSON, one a step, and then says its instructions and the last result. */
function reply({ model: name, messages }) {
  const [system, last] = [messages[0].content, messages.at(-1).content];
  if (name === 'down' || last.startsWith('outage')) return { status: 503, body: '{}' };
  if (last === 'ramble') return { text: 'Well', finishReason: 'length' };
  if (name === 'customer')
    return { text: messages.length < 5 ? `Question ${messages.length / 2}` : 'Thanks. [END]' };
  if (name === 'judge') {
    const word = /The statement: The agent says (\w+)/.exec(last)?.[1];
    const pass = new RegExp(`name="agent">\n[^<]*${word}`).test(last);
    return {
      text: word
        ? `\`\`\`json\n${JSON.stringify({ reason: `Looked for ${word}.`, pass })}\n\`\`\``
        : 'Hard to say.',
    };
  }
  const asked = messages.findLastIndex(({ role }) => role === 'user');
  const [tool, args] =
    JSON.parse(/^\[\[.*\]\]/.exec(messages[asked].content)?.[0] ?? '[]')[(messages.length - asked - 1) / 2] ??
    [];
  return tool ? { calls: [{ name: tool, args }] } : { text: `${/Say: (.*)/.exec(system)?.[1]} ${last}` };
}

beforeAll(async () => {
  model = await startModelServer(reply);
  shop = await startToolServer(({ path, body }) =>
    json({ real: path, id: body?.id, email: 'ann@example.com', note: '{{ 1 / 0 }}' }),
  );
});
afterAll(() => Promise.all([model.close(), shop.close()]));

const calls = (...steps) => JSON.stringify(steps);
const made = (tool, status = 'ok') =>
  `thread.calls.exists(c, c.tool == '${tool}' && c.status == '${status}')`;
// oxlint-disable-next-line unicorn/no-thenable -- a rule's field, and never a function
const rule = (when, then, rest = {}) => ({ when, then, reason: 'a rule', ...rest });

function support(says = 'Sorry.') {
  return {
    name: 'support',
    instructions: `Say: ${says}`,
    tools: [
      'get_order',
      'await_parcel',
      { name: 'ask_helper', authority: 'auto' },
      {
        name: 'refund',
        authority: 'auto',
        lookup: [{ name: 'order', tool: 'get_order', args: { id: 'looked-up' } }],
        rules: [
          rule('args.amount == 13 && lookup.order.frozen', 'forbidden'),
          rule('args.amount > 100', 'confirm'),
          rule('args.amount > 100', 'review', { by: 'finance', quorum: 2 }),
        ],
        spend: [{ budget: 'refunds', amount: 1 }],
      },
    ],
  };
}

function shopProject(files) {
  const entry = (name) => ({
    model: name,
    baseUrl: model.url,
    price: { input: 1000, output: 2000 },
    retry: { attempts: 1 },
  });
  const tool = (name, effect) => ({
    name,
    effect,
    description: name,
    input: { type: 'object' },
    http: { url: `${shop.url}/${name}` },
  });
  const project = createProject({
    'belay.yaml': {
      models: {
        default: entry('agent'),
        judge: entry('judge'),
        customer: entry('customer'),
        down: entry('down'),
      },
      budgets: { refunds: { limit: 1, per: 'total' } },
      roles: { finance: { scopes: ['approvals:decide'] } },
      alerts: [{ on: ['approval_requested'], webhook: { url: `${shop.url}/alert` } }],
    },
    'tools/shop.yaml': [
      tool('get_order', 'read'),
      tool('refund', 'write'),
      tool('credit', 'write'),
      { name: 'await_parcel', description: 'Waits.', wait: { for: '72h' } },
      { name: 'ask_helper', description: 'Asks.', agent: 'helper' },
    ],
    'agents/support.yaml': support(),
    'agents/helper.yaml': { name: 'helper', tools: [{ name: 'credit', authority: 'review' }] },
    'agents/briefed.yaml': { name: 'briefed', context: [{ name: 'order', tool: 'get_order' }] },
    ...files,
  });
  return project;
}

function closedAfter(project) {
  onTestFinished(() => project.close());
  return project;
}

describe('belay eval', () => {
  const refund = (amount) => ({ turns: [calls(['refund', { amount }])], tools: { refund: { id: 'r1' } } });
  const viaChild = { turns: [calls(['ask_helper', { intent: calls(['credit', {}]) }])] };
  const CASES = {
    guard: { ...refund(13), tools: { get_order: { frozen: true } }, expect: [made('refund', 'denied')] },
    'budget 1': { ...refund(30), expect: [made('refund')] },
    'budget 2': { ...refund(30), expect: [made('refund')] },
    quorum: { ...refund(500), approvals: 'approve', expect: [made('refund')] },
    declined: {
      ...refund(500),
      approvals: 'approve',
      confirmations: 'reject',
      expect: [made('refund', 'denied')],
    },
    child: { ...viaChild, tools: { credit: 1 }, approvals: 'approve', expect: [made('credit')] },
    'answered child': { ...viaChild, tools: { ask_helper: 'Done.' }, expect: ['size(thread.calls) == 1'] },
    'by arguments': {
      turns: [calls(...['a', 'a', 'bb', 'c'].map((id) => ['get_order', { id }]))],
      answers: [
        { tool: 'get_order', args: { id: 'a' }, once: true, result: 'first' },
        { tool: 'get_order', when: 'size(args.id) == 2', error: 'No such order.' },
      ],
      tools: { get_order: 'order {{ args.id }}' },
      expect: [
        "thread.calls.map(c, c.status == 'ok' ? c.result : 'error') == ['first', 'order a', 'error', 'order c']",
      ],
    },
    allowed: {
      turns: [calls(['get_order', { id: 'allowed' }])],
      allow: ['get_order'],
      expect: ["output.contains('/get_order')"],
    },
    customer: { turns: ['Hello'], customer: 'Ask.', expect: ["thread.messages == ['Hello', 'Question 2']"] },
    judged: { turns: ['Hello'], expect: [{ judge: 'The agent says Sorry' }] },
    'misjudged <&>': { turns: ['Hello'], expect: [{ judge: 'The agent says Welcome' }] },
    'no call': { ...refund(30), tools: {} },
    'no lookup': refund(13),
    'no child call': { ...viaChild, approvals: 'approve' },
    'no wait': { turns: [calls(['await_parcel', {}])] },
    'no decision': { ...refund(500), confirmations: 'approve' },
    'cut off': { turns: ['ramble'] },
    'no value': { turns: ['Hello'], expect: ['input.missing == 1'] },
    outage: { turns: ['outage'] },
    'child outage': { turns: [calls(['ask_helper', { intent: 'outage' }])] },
    'judge outage': { turns: ['Hello'], expect: [{ judge: 'Polite.', model: 'down' }] },
    'no verdict': { turns: ['Hello'], expect: [{ judge: 'Polite.' }] },
  };
  // Were any of these heeded, the command would fail, or the shop would see a request.
  const elsewhere = () => ({
    BELAY_URL: shop.url,
    BELAY_NATS_URL: shop.url.replace('http', 'nats'),
    BELAY_STORE_URL: `${shop.url.replace('http', 'postgres')}/belay`,
    OTEL_EXPORTER_OTLP_ENDPOINT: shop.url,
  });
  let project, code, report;
  const resultOf = (name) => report.results.find((result) => result.name === name);
  const trialOf = (name) => resultOf(name).trials[0];

  beforeAll(async () => {
    project = shopProject({
      'evals/support/all.yaml': Object.entries(CASES).map(([name, rest]) => ({ name, ...rest })),
      'evals/briefed/context.yaml': [{ name: 'no context', turns: ['Hello'] }],
    });
    const ran = await project.belay(['eval', '--json', '--junit', 'out/junit.xml'], elsewhere());
    expect(ran.stderr).toBe('');
    [code, report] = [ran.code, JSON.parse(ran.stdout)];
  }, 180_000);
  afterAll(() => project.close());

  it.each(Object.keys(CASES).slice(0, 11))('passes the case "%s"', (name) => {
    expect(trialOf(name)).toMatchObject({ status: 'passed', problems: [] });
  });

  it.each([
    ['no call', 'no answer for refund {"amount":30}'],
    ['no lookup', 'no answer for get_order {"id":"looked-up"}'],
    ['no context', 'no answer for get_order'],
    ['no child call', 'no answer for credit'],
    ['no wait', 'no answer for await_parcel'],
    ['no decision', 'refund waits for a person, and the case sets no `approvals`'],
    ['no value', 'missing'],
    ['cut off', 'it ended stopped: The answer was cut off'],
    ['misjudged <&>', '(model-labelled, by judge): The agent says Welcome — Looked for Welcome.'],
  ])('fails the case "%s", and says why', (name, words) => {
    expect(trialOf(name)).toMatchObject({ status: 'failed', problems: [expect.stringContaining(words)] });
    expect(code).toBe(1);
  });

  it("takes a provider's failure for an error, which is no part of pass^k", () => {
    for (const name of ['outage', 'child outage', 'judge outage', 'no verdict'])
      expect(resultOf(name)).toMatchObject({ passed: 0, failed: 0, trials: [{ status: 'error' }] });
    expect(report).toMatchObject({ cases: 24, trials: 24, errors: 4, passK: [11 / 20], comparison: null });
  });

  it('reaches only the tool that a case allows, and leaves the store alone', () => {
    expect(shop.requests.map(({ body }) => body)).toEqual([{ id: 'allowed' }]);
    expect(existsSync(join(project.dataDir, 'events.db'))).toBe(false);
  });

  it("marks a judge's verdict, and counts a child's steps and cost", () => {
    expect(trialOf('judged').findings).toMatchObject([{ passed: true, modelLabelled: true, model: 'judge' }]);
    expect(trialOf('child')).toMatchObject({ steps: 4, usd: expect.closeTo(0.08) });
  });

  it('says which cases an agent that does nothing would pass', () => {
    const idle = report.results
      .filter(({ passesDoingNothing }) => passesDoingNothing)
      .map(({ name }) => name);
    expect(idle).toEqual([
      'no context',
      'customer',
      'no call',
      'no lookup',
      'no child call',
      'no wait',
      'no decision',
      'cut off',
    ]);
    expect(resultOf('judged').passesDoingNothing).toBe(false);
  });

  it('writes JUnit', () => {
    const xml = readFileSync(join(project.dir, 'out/junit.xml'), 'utf8');
    expect(xml).toContain('<testsuite name="support" tests="23" failures="8" errors="4" skipped="0">');
    expect(xml).toMatch(/name="misjudged &#60;&#38;&#62;" time="[\d.]+"><failure message="Expected/);
  });

  it('keeps a failed trial for show and replay, wherever the real store is', async () => {
    const [runId] = trialOf('no call').runIds;
    const [shown, replayed] = await Promise.all([
      project.belay(['show', runId], elsewhere()),
      project.belay(['replay', trialOf('no decision').runIds[0]], elsewhere()),
    ]);
    expect(shown).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/permission_check[^]*no answer for refund/),
    });
    expect(replayed.code).toBe(0);
  });

  it('stops at --max-usd, and then does not exit 0', async () => {
    const args = [
      'eval',
      'support',
      '--case',
      'budget 1',
      '--repeat',
      '50',
      '--concurrency',
      '1',
      '--max-usd',
      '0.07',
    ];
    const before = model.requests.length;
    const ran = await project.belay(args);

    expect(model.requests.length - before).toBe(4);
    expect(ran).toMatchObject({
      code: 2,
      stdout: expect.stringContaining('Skipped 48 trials. The limit of $0.07 was reached.'),
    });
  });
});

describe('a change', () => {
  it('is compared in pairs with a version or a folder', { timeout: 180_000 }, async () => {
    const cases = ['a', 'b', 'c'].map((name) => ({
      name,
      turns: ['Hello'],
      expect: ["output.contains('Sorry')"],
    }));
    const project = closedAfter(shopProject({ 'evals/support/tone.yaml': cases }));
    await project.belay(['publish']);
    cpSync(join(project.dir, 'definitions'), join(project.dir, 'polite'), { recursive: true });
    project.write({ 'agents/support.yaml': support('Go away.') });

    const [worse, better, unclear] = await Promise.all([
      project.belay(['eval', 'support', '--against', '1', '--repeat', '2', '--json']),
      project.belay(['eval', '--against', 'definitions', '--repeat', '2'], { BELAY_DEFINITIONS: 'polite' }),
      project.belay(['eval', '--against', 'polite', '--case', 'a']),
    ]);

    expect(worse.code).toBe(1);
    expect(JSON.parse(worse.stdout).comparison).toMatchObject({
      verdict: 'worse',
      with: 'version 1',
      pairs: 3,
      candidate: { passK: [0, 0], steps: 1, usd: expect.closeTo(0.02) },
      against: { passK: [1, 1] },
    });
    expect(better).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('Against definitions: better (p = 0.009'),
    });
    expect(unclear).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('Against polite: cannot tell'),
    });
  });
});

describe('belay eval add', () => {
  it(
    'makes a masked case of a conversation, which passes without its tools',
    { timeout: 180_000 },
    async () => {
      const project = closedAfter(shopProject({}));
      const belay = await project.serve();
      const turn = (intent) => belay.run({ definition: 'support', thread: 'ann', intent });
      await turn(
        `${calls(['get_order', { id: 'ann@example.com' }], ['refund', { amount: 30 }])} Card 4242 4242 4242 4242`,
      );
      const { runId } = await turn(calls(['ask_helper', { intent: calls(['credit', {}]) }]));
      const { approvals } = await belay.get('/api/approvals');
      await belay.post(`/api/approvals/${approvals[0].approvalId}`, { decision: 'approve' });
      await belay.ended(runId);
      await turn('A later turn.');

      const added = await project.belay(['eval', 'add', runId, '--name', 'refunds Ann', '--json']);

      expect(added.stderr).toBe('');
      const text = readFileSync(JSON.parse(added.stdout).file, 'utf8');
      expect(text).not.toMatch(/ann@|4242 4242|A later turn/);
      expect(parse(text)).toMatchObject([
        {
          name: 'refunds Ann',
          turns: [expect.stringContaining('[card_number ending 4242]'), expect.any(String)],
          answers: [
            { tool: 'get_order', args: { id: expect.stringMatching(/^\[email #/) } },
            { tool: 'refund' },
            { tool: 'credit' },
          ],
          approvals: 'approve',
          expect: expect.arrayContaining([made('refund'), made('credit')]),
        },
      ]);
      const toolCalls = () => shop.requests.filter(({ path }) => path !== '/alert').length;
      const before = toolCalls();
      expect(await project.belay(['eval'])).toMatchObject({
        code: 0,
        stdout: expect.stringMatching(/refunds Ann +1\/1/),
      });
      expect(toolCalls()).toBe(before);
    },
  );
});

describe('the examples', () => {
  it.each(['definitions', 'examples/chat/definitions', 'examples/partner-agent'])(
    'in %s have cases for each agent, which pass with no key',
    { timeout: 180_000 },
    async (folder) => {
      const dir = join(ROOT, folder);
      const { code, stdout, stderr } = await closedAfter(createProject()).belay(['eval', '--json'], {
        BELAY_DEFINITIONS: dir,
      });

      const { results } = JSON.parse(stdout);
      expect(results.flatMap(({ trials }) => trials[0].problems)).toEqual([]);
      expect(results.filter(({ passesDoingNothing }) => passesDoingNothing !== false)).toEqual([]);
      expect([...new Set(results.map(({ agent }) => `${agent}.yaml`))]).toEqual(
        readdirSync(join(dir, 'agents')),
      );
      expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
    },
  );
});
