// `npm run demo`, and the example folder that it runs.
import { execFile } from 'node:child_process';
import { cpSync, existsSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createModuleLoader } from '@belay/definitions';
import Database from 'better-sqlite3';
import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from 'vitest';
import { ADMIN_KEY, BELAY, createProject, eventsOf, ROOT } from '../support/belay.ts';
import { errorReply, startModelServer } from '../support/model-server.ts';

const DEFINITIONS = join(ROOT, 'definitions');
/** A demo is a server and seven commands in a row. */
const SLOW = { timeout: 240_000 };

function closedAfter(resource) {
  onTestFinished(() => resource.close());
  return resource;
}

/** Its stdin stays open and silent, so a demo that waited for a keyboard would never end. */
function demo({ dir }, environment = {}, root = ROOT) {
  const env = { PATH: process.env.PATH, TMPDIR: dir, BELAY_BUILD_DIR: join(BELAY, '..'), ...environment };
  return new Promise((resolve) => {
    const script = join(root, 'scripts', 'demo.mjs');
    const child = execFile(process.execPath, [script], { cwd: dir, env }, (_error, stdout, stderr) =>
      resolve({ code: child.exitCode, stdout, stderr, dataDir: /BELAY_DATA=(.+)/.exec(stdout)?.[1] }),
    );
    onTestFinished(() => void child.kill());
  });
}

function couponsIn(dataDir) {
  const crm = new Database(join(dataDir, 'crm.sqlite'), { readonly: true });
  try {
    return crm.prepare('SELECT memberId, value FROM coupons ORDER BY rowid').raw().all();
  } finally {
    crm.close();
  }
}

function expectStandInDemo({ code, stdout, stderr, dataDir }) {
  expect(code, stderr).toBe(0);
  expect(stdout).toMatch(/^issued +\$15 for M-1001: within standing authority/m);
  expect(stdout).toMatch(/^sent to review +\$40 for M-1002: a coupon above \$20 needs a person's approval/m);
  expect(stdout).toMatch(/^refused +\$10 for M-1003: the member has not agreed to receive offers/m);
  expect(stdout).toMatch(/This script now approves[^]*approval_decided +approve/);
  expect(stdout).toMatch(
    /run_started[^]*user_intent[^]*context_loaded[^]*model_selected +stand-in[^]*prompt_assembled[^]*reasoning/,
  );
  expect(stdout).toMatch(/permission_check[^]*tool_called[^]*tool_result[^]* cost [^]*run_ended +completed/);
  expect(stdout).toContain('C-1  $15 for M-1001 (gold)\nC-2  $40 for M-1002 (platinum)\n');
  expect(stdout).toContain('A stand-in script, not a model');
  expect(existsSync(join(dataDir, 'server.json')), 'its server has stopped').toBe(false);
  expect(couponsIn(dataDir)).toEqual([
    ['M-1001', 15],
    ['M-1002', 40],
  ]);
}

describe('the demo', SLOW, () => {
  it('issues, reviews and refuses, and does the same beside a server that .env points to', async () => {
    const project = closedAfter(createProject({}, { BELAY_DEFINITIONS: DEFINITIONS }));
    const first = await demo(project);
    expectStandInDemo(first);

    const server = await project.serve([], { BELAY_DATA: first.dataDir });
    const { port } = new URL(server.url);
    writeFileSync(join(project.dir, '.env'), `BELAY_URL=${server.url}\nBELAY_KEY=${ADMIN_KEY}\n`);
    const settings = { BELAY_PORT: port, BELAY_ADMIN_KEY: ADMIN_KEY, BELAY_DATA: first.dataDir };
    expectStandInDemo(await demo(project, settings));

    expect((await server.get('/api/agent-runs')).runs).toMatchObject([{ status: 'completed' }]);
    expect(await server.stop()).toBe(0);
    const logged = server.output.stderr.split('\n').filter(Boolean);
    expect(logged.filter((line) => !line.includes('"level":"info"'))).toEqual([]);
  });

  it('goes along with a model that chooses otherwise', async () => {
    const offer = (memberId, value) => ({ calls: [{ name: 'issue_coupon', args: { memberId, value } }] });
    const replies = [offer('M-1004', 30), offer('M-1001', 25), { text: 'Two coupons.' }];
    const model = closedAfter(await startModelServer(() => replies.shift()!));
    const project = closedAfter(createProject());
    writeFileSync(join(project.dir, '.env'), `OPENAI_MODEL=test-model\nOPENAI_BASE_URL=${model.url}\n`);

    const { code, stdout, stderr, dataDir } = await demo(project);
    expect(code, stderr).toBe(0);
    expect(stdout).toMatch(/^refused +none so far/m);
    expect(stdout).not.toContain('stand-in');
    expect(couponsIn(dataDir)).toEqual([
      ['M-1004', 30],
      ['M-1001', 25],
    ]);
  });

  it('fails when the run does', async () => {
    const model = closedAfter(await startModelServer(() => errorReply(401, 'Incorrect API key.')));
    const environment = { OPENAI_MODEL: 'test-model', OPENAI_BASE_URL: model.url };
    const { code, stderr } = await demo(closedAfter(createProject()), environment);
    expect(stderr).toMatch(/Incorrect API key[^]*The demo failed: the run's status is failed/);
    expect(code).toBe(1);
  });

  it('fails when policy lets through what it should refuse', async () => {
    const project = closedAfter(createProject());
    for (const path of ['definitions', 'scripts/demo.mjs']) {
      cpSync(join(ROOT, path), join(project.dir, path), { recursive: true });
    }
    symlinkSync(join(ROOT, 'node_modules'), join(project.dir, 'node_modules'));
    const file = 'agents/loyalty-manager.yaml';
    const agent = readFileSync(join(DEFINITIONS, file), 'utf8');
    project.write({ [file]: agent.replace('!lookup.member.consented', 'false') });

    const { code, stderr } = await demo(project, {}, project.dir);
    expect(stderr).toContain('The demo failed: no coupon was refused.');
    expect(code).toBe(1);
  });
});

describe('the loyalty manager', () => {
  let project;
  let server;
  beforeAll(async () => {
    project = createProject({}, { BELAY_DEFINITIONS: DEFINITIONS });
    server = await project.serve();
  });
  afterAll(() => project.close());

  const run = (intent) => server.run({ definition: 'loyalty-manager', intent });
  const decide = (waiting, decision) => {
    const { approvalId } = eventsOf(waiting, 'approval_requested')[0];
    return server.post(`/api/approvals/${approvalId}`, decision).then(() => server.ended(waiting.runId));
  };

  it('spends from both budgets, and makes one offer to a member in a month', async () => {
    const first = await run('win back M-1005');
    expect(first.outcome).toMatch(/^M-1005: issued coupon C-\d+ for \$10\.$/);
    const { holds } = eventsOf(first, 'permission_check').at(-1);
    expect(holds.map(({ budget, key, amount }) => [budget, key, amount]).toSorted()).toEqual([
      ['coupons', '', '10'],
      ['offers', 'M-1005', '1'],
    ]);

    const second = await run('win back M-1005');
    expect(eventsOf(second, 'permission_check').at(-1)).toMatchObject({ exhausted: 'offers' });
    expect(couponsIn(project.dataDir).filter(([memberId]) => memberId === 'M-1005')).toHaveLength(1);
  });

  it('holds an approver to the ceiling, and reports the value that was approved', async () => {
    const edit = (value) => ({
      decision: 'approve',
      args: { memberId: 'M-1004', value },
      note: 'Two\nlines',
    });
    const tooMuch = await decide(await run('win back M-1004'), edit(60));
    expect(tooMuch.outcome).toContain('no coupon may be above $50');
    const edited = await decide(await run('win back M-1004'), edit(25));
    expect(edited.outcome).toMatch(/^M-1004: issued coupon C-\d+ for \$25\.$/);
  });

  it('leaves a task on the worklist until a coupon answers it', async () => {
    const offeredTo = (trajectory) =>
      eventsOf(trajectory, 'reasoning')[1].calls.map(({ args }) => args.memberId);
    const first = await decide(await run('work the worklist'), {
      decision: 'reject',
      note: 'Not this month',
    });
    expect(offeredTo(first)).toEqual(['M-1001', 'M-1002', 'M-1003']);
    expect(first.outcome).toMatch(/^M-1002: .*Not this month/m);
    expect(offeredTo(await run('work the worklist'))).toEqual(['M-1002', 'M-1003']);
  });

  it('says so when a member does not exist', async () => {
    const { status, outcome } = await run('win back M-9');
    expect(status).toBe('completed');
    expect(outcome).toMatch(/^M-9: .*There is no member M-9\./);
  });
});

describe('issue_coupon', () => {
  it('issues one coupon for each idempotency key', async () => {
    const { dataDir } = closedAfter(createProject());
    vi.stubEnv('BELAY_DATA', dataDir);
    onTestFinished(() => void vi.unstubAllEnvs());
    const { issueCoupon, listCoupons } = await createModuleLoader(DEFINITIONS)('tools/coupons.ts');
    const issue = (idempotencyKey, memberId = 'M-1001') =>
      issueCoupon.execute({ memberId, value: 5 }, { runId: 'run', idempotencyKey });

    const first = issue('a');
    const second = issue('b');
    expect(issue('a')).toEqual(first);
    expect(() => issue('c', 'M-9')).toThrow('There is no member M-9.');
    expect(listCoupons.execute({ memberId: 'M-1001' })).toEqual([second, first]);
    expect(couponsIn(dataDir)).toHaveLength(2);
  });
});
