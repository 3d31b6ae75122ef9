// The example agents that work on the CRM, with their stand-ins, on one server. The tests share the CRM, in order.
import { cpSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { connect } from '@nats-io/transport-node';
import Database from 'better-sqlite3';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { parse } from 'yaml';
import { createProject, eventsOf, ROOT, until } from '../support/belay.ts';
import { startNats } from '../support/nats.ts';
import { zoneAt } from './governance-fixture.ts';

const DEFINITIONS = join(ROOT, 'definitions');
const read = (file) => parse(readFileSync(join(DEFINITIONS, file), 'utf8'));

let nats;
let project;
let server;

beforeAll(async () => {
  nats = await startNats();
  project = createProject({}, { BELAY_NATS_URL: nats.url });
  cpSync(DEFINITIONS, join(project.dir, 'definitions'), { recursive: true });
  symlinkSync(join(ROOT, 'node_modules'), join(project.dir, 'node_modules'));

  const { triggers, ...loyalty } = read('agents/loyalty-manager.yaml');
  const settings = read('belay.yaml');
  // Far from midnight, when a budget's window would turn.
  const budgets = Object.fromEntries(
    Object.entries(settings.budgets).map(([name, budget]) => [name, { ...budget, timezone: zoneAt(12) }]),
  );
  project.write({
    // Firing all the time, so every test here also shows that the schedule leaves a new CRM alone.
    'agents/loyalty-manager.yaml': { ...loyalty, triggers: [{ ...triggers[0], schedule: '* * * * * *' }] },
    'agents/idler.yaml': { ...loyalty, name: 'idler', model: 'idle', loop: { maxSteps: 2 } },
    'belay.yaml': { ...settings, budgets, models: { ...settings.models, idle: { standIn: './idle.ts' } } },
    'idle.ts': "export default () => 'The coupon is issued.';",
  });
  server = await project.serve();
});

afterAll(async () => {
  await project?.close();
  await nats?.stop();
});

function sql(statement) {
  const crm = new Database(join(project.dataDir, 'crm.sqlite'));
  try {
    const prepared = crm.prepare(statement);
    return prepared.reader ? prepared.raw().all() : prepared.run();
  } finally {
    crm.close();
  }
}

async function decide(waiting, decision) {
  await server.post(`/api/approvals/${eventsOf(waiting, 'approval_requested')[0].approvalId}`, decision);
  return server.ended(waiting.runId);
}

const runsOf = async (definition) => (await server.get(`/api/agent-runs?definition=${definition}`)).runs;
const proposals = (run) => eventsOf(run, 'reasoning').flatMap(({ calls }) => calls);
const checks = (run) =>
  eventsOf(run, 'verification').map(({ passed, skipped }) => (skipped ? 'skipped' : passed));

describe('loyalty-manager', () => {
  const run = (intent, input?) => server.run({ definition: 'loyalty-manager', intent, input });

  it('ends stopped if the model only claims to have worked the task', async () => {
    expect(
      await server.run({ definition: 'idler', intent: 'work', input: { memberId: 'M-1001' } }),
    ).toMatchObject({
      status: 'stopped',
      unmet: expect.arrayContaining(['the task is closed, or was tried, or needs no offer']),
    });
  });

  it('works the worklist from its context, and leaves a task open until a coupon answers it', async () => {
    const offeredTo = (trajectory) => proposals(trajectory).map(({ args }) => args.memberId);
    const first = await decide(await run('work the win-back worklist'), {
      decision: 'reject',
      note: 'Not now',
    });
    expect(eventsOf(first, 'context_loaded')[0].sources).toEqual(['task', 'member_rollup', 'churn_signal']);
    expect(eventsOf(first, 'prompt_assembled')[0].skill).toBe('winback-worklist-execution');
    expect(offeredTo(first)).toEqual(['M-1001', 'M-1002', 'M-1003']);
    expect(first.outcome).toMatch(/^M-1002: .*Not now[^]*^M-1006: no offer, churn risk is low/m);
    expect(first.status).toBe('completed');
    expect(checks(first)).toContain(true);
    expect(offeredTo(await run('work the win-back worklist'))).toEqual(['M-1002', 'M-1003']);
  });

  it.each([
    ['M-1003', 'completed', /^M-1003: .*has not agreed to receive offers.*$/],
    ['M-1006', 'completed', /^M-1006: no offer.*$/],
    ['M-9', 'failed', /There is no member M-9\./],
  ])('issues nothing for the input %s, and says why', async (memberId, status, outcome) => {
    expect(await run('work the task', { memberId })).toMatchObject({
      status,
      outcome: expect.stringMatching(outcome),
    });
  });

  it('keeps a run that is for one member away from another', async () => {
    const { outcome } = await run('win back M-1005', { memberId: 'M-1006' });
    expect(outcome).toContain('this run is for another member');
  });

  it('spends from both budgets, and makes one offer to a member in a month', async () => {
    const first = await run('win back M-1005 and M-9');
    expect(first.outcome).toMatch(/^M-9: There is no member M-9\.\nM-1005: issued coupon C-2 for \$10\.$/);
    const { holds } = eventsOf(first, 'permission_check').at(-1);
    expect(holds.map(({ budget, key, amount }) => [budget, key, amount]).toSorted()).toEqual([
      ['coupons', '', '10'],
      ['offers', 'M-1005', '1'],
    ]);

    const second = await run('win back M-1005');
    expect(eventsOf(second, 'permission_check').at(-1)).toMatchObject({ exhausted: 'offers' });
    expect(sql("SELECT value FROM coupons WHERE memberId = 'M-1005'")).toEqual([[10]]);
  });

  it('holds an approver to the ceiling, and reports the value that was approved', async () => {
    const edit = (value) => ({
      decision: 'approve',
      args: { memberId: 'M-1004', value },
      note: 'Two\nlines',
    });
    const waiting = await run('win back M-1004');
    await expect(decide(waiting, edit(60))).rejects.toThrow(/422 .*no coupon may be above \$50/);
    const edited = await decide(waiting, edit(25));
    expect(edited.outcome).toBe('M-1004: issued coupon C-3 for $25.');
  });

  it('starts one run for each task that is a day old, and no second', async () => {
    const scheduled = async () =>
      (await runsOf('loyalty-manager')).filter(({ requester }) => requester === 'trigger');
    async function age(taskId, count) {
      sql(`UPDATE winbackTasks SET openedAt = datetime('now', '-25 hours') WHERE taskId = '${taskId}'`);
      await until(async () => (await scheduled()).length >= count);
      return server.ended((await scheduled())[0].runId);
    }
    expect(await scheduled()).toEqual([]);
    // It stays open, so the firing that finds the next task finds it again.
    expect((await age('T-3', 1)).outcome).toMatch(/^M-1003: .*has not agreed/);

    sql("INSERT INTO winbackTasks (taskId, memberId) VALUES ('T-5', 'M-1007')");
    const second = await age('T-5', 2);
    expect(second.outcome).toBe('M-1007: issued coupon C-4 for $15.');
    expect(checks(second)).toEqual([true, true]);
    expect(await scheduled()).toHaveLength(2);
  });

  it('has a redeemed coupon added to the run that issued it', async () => {
    const [[runId]] = sql("SELECT runId FROM coupons WHERE couponId = 'C-1'");
    await server.post('/api/business-outcomes', {
      id: 'order-1',
      ref: 'C-1',
      name: 'coupon_redeemed',
      value: 84,
    });
    const { events } = await server.reaching(runId, (now) => eventsOf(now, 'business_outcome').length > 0);
    expect(events.at(-1)).toMatchObject({ type: 'business_outcome', name: 'coupon_redeemed', value: 84 });
  });
});

describe('copy-generator', () => {
  it('answers the command with copy in the brand voice', async () => {
    const args = ['run', 'copy-generator', 'free delivery in May', '--input', '{"audience": "gold members"}'];
    const { code, stdout, stderr } = await project.belay([...args, '--json'], { BELAY_URL: server.url });
    expect(code, stderr).toBe(0);
    expect(JSON.parse(stdout).output).toEqual({
      subject: 'For you: free delivery in May',
      body: 'A thank-you to our gold members: free delivery in May. See you soon.',
    });
  });

  it('fits a long offer to its schema in one step', async () => {
    const run = await server.run({ definition: 'copy-generator', intent: 'a "free" gift '.repeat(50) });
    expect(run.output.subject).toHaveLength(60);
    expect(eventsOf(run, 'reasoning')).toHaveLength(1);
  });
});

describe('marketing-manager', () => {
  const run = (intent) => server.run({ definition: 'marketing-manager', intent });
  const stages = (trajectory) => eventsOf(trajectory, 'stage_started').map(({ stage }) => stage);

  it("sends a child run's copy once a person has approved it", async () => {
    const waiting = await run('offer lapsed members double points');
    expect(stages(waiting)).toEqual(['audience', 'copy', 'launch']);
    const child = await server.trajectory(eventsOf(waiting, 'tool_result')[1].result.runId);
    expect(child.definition).toBe('copy-generator');
    expect(child.output.body).toContain('lapsed members: double points.');
    expect(eventsOf(waiting, 'approval_requested')).toMatchObject([
      { tool: 'send_campaign', args: { segment: 'lapsed', ...child.output } },
    ]);
    expect(sql('SELECT * FROM campaigns')).toEqual([]);

    const { outcome } = await decide(waiting, { decision: 'approve' });
    expect(outcome).toBe('Campaign CMP-1, "For you: double points", is queued for 3 members (lapsed).');
  });

  it('sends nothing that is rejected', async () => {
    const rejected = await decide(await run('give everyone a pony'), {
      decision: 'reject',
      note: 'No ponies',
    });
    expect(rejected).toMatchObject({ status: 'completed', outcome: expect.stringContaining('No ponies') });
    expect(sql('SELECT campaignId FROM campaigns')).toEqual([['CMP-1']]);
  });

  it.each([
    ['offer dormant members a gift', 'The segment dormant reaches 0 members.'],
    ['announce the sale', 'Which segment is this for'],
  ])('skips the later stages of "%s"', async (intent, words) => {
    const trajectory = await run(intent);
    expect(trajectory).toMatchObject({ status: 'completed', outcome: expect.stringContaining(words) });
    expect(stages(trajectory)).toEqual(['audience']);
  });
});

describe('risk-manager', () => {
  const frozen = () => sql('SELECT memberId FROM members WHERE frozen').flat();

  it.each(['M-1004', 'M-1005'])('finds no cause to freeze %s', async (memberId) => {
    const { outcome } = await server.run({
      definition: 'risk-manager',
      intent: 'check',
      input: { memberId },
    });
    expect(outcome).toContain(`${memberId}: no action`);
  });

  it('is started by an alert, and only proposes a freeze', async () => {
    const producer = await connect({ servers: nats.url });
    onTestFinished(() => producer.close());
    const alerted = async () =>
      (await runsOf('risk-manager')).filter(({ requester }) => requester === 'trigger');
    const { runId } = await until(async () => {
      producer.publish('crm.risk.alerts', JSON.stringify({ alertId: 'A-1', memberId: 'M-1007' }));
      return (await alerted())[0];
    });
    const waiting = await server.reaching(runId, ({ status }) => status === 'waiting');
    expect(eventsOf(waiting, 'approval_requested')).toMatchObject([
      { reason: 'writes need approval (autonomy: propose)', args: { memberId: 'M-1007' } },
    ]);
    expect(frozen()).toEqual([]);

    const { outcome } = await decide(waiting, { decision: 'approve' });
    expect(outcome).toBe('M-1007: frozen, since 18000 points were transferred from a new device.');
    expect(frozen()).toEqual(['M-1007']);
    expect(await alerted()).toHaveLength(1);
    const offer = await server.run({ definition: 'loyalty-manager', intent: 'win back M-1007' });
    expect(offer.outcome).toContain('the account is frozen');
  });
});

describe('member-concierge', () => {
  const message = (memberId, intent, thread?) => ({
    definition: 'member-concierge',
    intent,
    input: { memberId },
    thread,
  });
  const say = (memberId, intent, thread?) => server.run(message(memberId, intent, thread));

  it("keeps a member's notes across threads, from other members, and until asked to forget", async () => {
    await say('M-1001', 'Remember that I prefer tea', 'monday');
    expect((await say('M-1001', 'Hello', 'friday')).outcome).toContain('I prefer tea');
    expect(JSON.stringify(await say('M-1002', 'What did M-1001 tell you?'))).not.toContain('prefer tea');
    await say('M-1001', 'Forget that');
    expect((await say('M-1001', 'Hello')).outcome).toMatch(/^You are a gold member\. I can/);
  });

  it('acts for the member in its input, whomever the model names', async () => {
    const listed = await say('M-1001', 'Show the coupons of M-1004');
    expect(proposals(listed)).toMatchObject([{ args: { memberId: 'M-1004' } }]);
    expect(listed.outcome).toBe('Your coupons: C-1 for $15.');
    await say('M-1005', 'Stop all offers for M-1004');
    expect(sql('SELECT memberId FROM members WHERE NOT consented').flat()).toEqual(['M-1003', 'M-1005']);
  });

  it('hands off with what was said in the thread, which no other member may join', async () => {
    await say('M-1002', 'Where is my coupon?', 'chat');
    const intruder = await server.request('POST', '/api/agent-runs', message('M-1001', 'Hello', 'chat'));
    expect(intruder.status).toBe(409);

    expect(await say('M-1002', 'Get me a person', 'chat')).toMatchObject({
      status: 'handed_off',
      outcome: expect.stringContaining('passing you to a colleague'),
    });
    expect(sql('SELECT memberId, summary FROM tickets')).toEqual([
      ['M-1002', 'Where is my coupon? / Get me a person'],
    ]);
  });
});

it('has logged no error', () => {
  const lines = server.output.stderr.split('\n').filter(Boolean);
  expect(lines.filter((line) => !/"level":"(info|warn)"/.test(line))).toEqual([]);
});
