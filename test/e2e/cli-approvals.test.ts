// Deciding on calls: by command, and in place on a real pseudo-terminal.
import { describe, expect, it, onTestFinished } from 'vitest';
import { createProject, settingsFor } from '../support/belay.ts';
import { startModelServer } from '../support/model-server.ts';
import { hasTerminal, onTerminal } from '../support/terminal.ts';
import { drop, json, startToolServer } from '../support/tool-server.ts';

const MEMO = `${'long '.repeat(100)}tail`;

/** An agent that pays once, with approval, then repeats what it was told. */
async function setUp({
  reply = json({ paid: true }),
  modelMayAnswer = Promise.resolve(),
  tools = ['pay'],
} = {}) {
  const model = await startModelServer(async ({ messages }) => {
    await modelMayAnswer;
    const last = messages.at(-1)!;
    return last.role === 'tool'
      ? { text: `Told: ${last.content}` }
      : { calls: [{ name: 'pay', args: { amount: 50, memo: MEMO } }] };
  });
  const bank = await startToolServer(() => reply);
  const project = createProject({
    'belay.yaml': settingsFor(model),
    'tools/pay.yaml': {
      name: 'pay',
      description: 'Pay.',
      input: { type: 'object', properties: { amount: { type: 'number' }, memo: { type: 'string' } } },
      http: { method: 'POST', url: bank.url },
    },
    'agents/payer.yaml': { name: 'payer', instructions: 'Pay.', tools },
  });
  onTestFinished(async () => {
    await project.close();
    await Promise.all([model.close(), bank.close()]);
  });
  return { project, amountsPaid: () => bank.requests.map(({ body }) => body.amount) };
}

async function parkedRun(project) {
  const result = await project.belay(['run', 'payer', 'pay']);
  return { ...result, approvalId: /belay approve ([\w-]+)/.exec(result.stderr)?.[1] };
}

it('says where each grounded value came from, or that it has no source', async () => {
  const grounded = { amount: ['user'], memo: ['user'] };
  const { project } = await setUp({ tools: [{ name: 'pay', authority: 'auto', grounded }] });
  const { stderr } = await project.belay(['run', 'payer', 'pay 50']);
  const [, approvalId, runId] = /belay approve ((\w+)-\d+)/.exec(stderr)!;

  const views = [await project.belay(['approvals', approvalId]), await project.belay(['show', runId])];

  for (const { stdout } of views) {
    expect(stdout).toContain(`amount 50 is from the user, event 1 of run ${runId}`);
    expect(stdout).toMatch(/memo "long .*" has no source/);
  }
});

const runOnTerminal = (project, env) => onTerminal(project, ['run', 'payer', 'pay'], env);

describe('without a terminal', () => {
  it('says how to decide, and approve carries the run on with no server up', async () => {
    const { project, amountsPaid } = await setUp();
    const { code, stdout, approvalId } = await parkedRun(project);
    expect(code).toBe(1);
    expect(stdout).toContain(MEMO);
    expect((await project.belay(['approvals'])).stdout).toMatch(
      new RegExp(`${approvalId} +review +pending +payer +pay`),
    );
    expect(amountsPaid()).toEqual([]);

    const approved = await project.belay(['approve', approvalId, '--args', '{"amount": 5}']);
    expect(approved).toMatchObject({ code: 0, stdout: expect.stringMatching(/tool_called[^]*\ncompleted /) });
    expect(amountsPaid()).toEqual([5]);
    expect(await project.belay(['reject', approvalId])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('already decided'),
    });
  });

  it('keeps a decision even if the folder no longer loads', async () => {
    const { project } = await setUp();
    const { approvalId } = await parkedRun(project);
    project.write({ 'agents/broken.yaml': 'name: [' });
    const { code, stdout, stderr } = await project.belay(['reject', approvalId, '--note', 'no', '--json']);
    expect([code, JSON.parse(stdout)]).toMatchObject([0, { decision: 'reject', note: 'no' }]);
    expect(stderr).toContain('the run goes on when `belay serve` starts');
  });

  it('settles a call whose effect is unknown', async () => {
    const { project, amountsPaid } = await setUp({ reply: drop() });
    const { stderr } = await project.belay(['approve', (await parkedRun(project)).approvalId]);
    const settled = await project.belay(['settle', /belay settle ([\w-]+)/.exec(stderr)![1], 'happened']);
    expect(settled).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/Told: .*took effect[^]*\ncompleted /),
    });
    expect(amountsPaid()).toEqual([50]);
  });
});

describe.skipIf(!hasTerminal)('on a terminal (needs python3)', () => {
  it('shows the call whole, asks until the answer is clear, and approves', async () => {
    const { project, amountsPaid } = await setUp();
    const terminal = runOnTerminal(project);
    await terminal.at(MEMO);
    await terminal.at('Approve?', '\r');
    await terminal.at('Approve?', 'yes but less\r');
    await terminal.at('Approve?');
    expect(amountsPaid()).toEqual([]);
    await terminal.at('[l]ater', 'y\r');
    expect(await terminal.exited).toBe(0);
    expect(amountsPaid()).toEqual([50]);
    expect(terminal.screen).toContain('\u001B[32mcompleted');
  });

  it('drops a yes typed before the question, and rejects with a note', async () => {
    let release;
    const { project, amountsPaid } = await setUp({
      modelMayAnswer: new Promise((resolve) => (release = resolve)),
    });
    const terminal = runOnTerminal(project, { NO_COLOR: '1' });
    await terminal.at('user_intent', 'yes\r');
    await terminal.at('yes\r\n');
    release();
    await terminal.at('Approve?', 'n too much\r');
    expect(await terminal.exited).toBe(0);
    expect(terminal.screen).toMatch(/Told: .*rejected.*too much[^]*\ncompleted /);
    expect(amountsPaid()).toEqual([]);
  });

  it('edits the arguments, asks again after a bad edit, then settles the lost reply', async () => {
    const { project, amountsPaid } = await setUp({ reply: drop() });
    const terminal = runOnTerminal(project);
    await terminal.at('Approve?', 'e\r');
    await terminal.at('tail"}', '\u0015{"amount": "7"}\r');
    await terminal.at('amount must be number');
    await terminal.at('Approve?', 'e\r');
    await terminal.at('tail"}', '\u0015{"amount": 7}\r');
    await terminal.at('Did it take effect?', 'h\r');
    expect(await terminal.exited).toBe(0);
    expect(amountsPaid()).toEqual([7]);
  });

  it('notices that someone else decided first', async () => {
    const { project, amountsPaid } = await setUp();
    const server = await project.serve();
    const terminal = runOnTerminal(project);
    await terminal.at('Approve?');
    const { approvals } = await server.get('/api/approvals');
    await server.post(`/api/approvals/${approvals[0].approvalId}`, {
      decision: 'approve',
      onBehalfOf: 'bea',
    });
    expect(await terminal.exited).toBe(0);
    expect(terminal.screen).toContain('approve, by admin for bea (claimed)');
    expect(amountsPaid()).toEqual([50]);
  });

  it.each([
    ['Ctrl-C', '\u0003', 'cancelled'],
    ['Ctrl-D', '\u0004', 'waiting'],
  ])('%s at the question leaves the run as it should', async (_name, keys, status) => {
    const { project } = await setUp();
    const terminal = runOnTerminal(project);
    await terminal.at('Approve?', keys);
    expect(await terminal.exited).toBe(1);
    expect(JSON.parse((await project.belay(['runs', '--json'])).stdout).runs).toMatchObject([{ status }]);
  });
});
