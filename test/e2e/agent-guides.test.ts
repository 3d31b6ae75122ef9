// Runs the files, commands and programs of the guides to building an agent, and checks what each page says of them.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { connect } from '@nats-io/transport-node';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { eventsOf, until } from '../support/belay.ts';
import { errorReply } from '../support/model-server.ts';
import { describeWithSandbox } from '../support/sandbox.ts';
import { answersIn } from '../support/scripted.ts';
import { runsOf, runsReaching } from '../support/triggered.ts';
import { commandsOf, intentOf, startGuides } from './agent-guides-fixture.ts';

let PATH = process.env.PATH;
let guides, belay, script;

beforeAll(async () => {
  guides = await startGuides(PATH);
  ({ belay, script } = guides);
});
afterAll(() => guides?.close());

const call = (name, args = {}) => ({ calls: [{ name, args }] });
const promptOf = ({ messages }) => JSON.stringify(messages);
const offeredIn = ({ tools = [] }) => tools.map((tool) => tool.function.name);
const callLike = (start, args?) => (request) =>
  call(
    offeredIn(request).find((name) => name.startsWith(start)),
    args,
  );
const about = (orderId, definition, intent) => belay.run({ definition, intent, input: { orderId } });

async function outputOf(running) {
  const { code, stdout, stderr } = await running;
  expect(code, stdout + stderr).toBe(0);
  return stdout;
}
const sh = (command, variables?) => outputOf(guides.shell(command, variables));

// First, so that the schedule, which here fires every second, is soon halted.
test('triggers: each late order gets a run, and so does a lost parcel', async () => {
  await until(() => belay.output.stderr.includes('chaser listens on parcels.lost'));
  const connection = await connect({ servers: guides.nats.url });
  connection.publish('parcels.lost', '{"orderId": "o-9"}');
  await connection.drain();

  await runsReaching(belay, 'chaser', 3);
  await belay.post('/api/halts', { definition: 'chaser' });

  expect((await runsOf(belay, 'chaser')).map(({ title }) => title).toSorted()).toEqual([
    'The parcel of order o-9 is lost.',
    'This order is late.',
    'This order is late.',
  ]);
});

test('agents: a read is free and a write waits, and input and output have their shapes', async () => {
  const [support, triage] = commandsOf('agents').map(intentOf);
  script('Where is my order o-1?', call('get_order', { orderId: 'o-1' }));
  script('Refund o-1.', call('refund_order', { orderId: 'o-1' }));
  const asked = script('Nobody can sign in.', { text: 'Very.' }, { text: '{"urgency": "high"}' });

  expect(eventsOf(await belay.run(support), 'tool_result')).toMatchObject([{ result: { id: 'o-1' } }]);
  expect(await belay.run({ definition: 'support', intent: 'Refund o-1.' })).toMatchObject({
    waitingFor: 'approval',
  });
  expect((await belay.run(triage)).output).toEqual({ urgency: 'high' });
  expect(asked.map(promptOf)).toEqual(Array(2).fill(expect.stringContaining('from a business customer')));
});

test('agents: a run beyond the concurrency waits for a place', async () => {
  let answer;
  const held = new Promise((resolve) => (answer = resolve));
  const asked = script('Audit it.', held, held);
  const audit = () => belay.submit({ definition: 'auditor', intent: 'Audit it.' });
  await Promise.all([audit(), audit()]);
  await until(() => asked.length === 2);

  const { runId } = await audit();
  await belay.reaching(runId, ({ blockedBy }) => JSON.stringify(blockedBy ?? '').includes('concurrency'));
  answer({ text: 'Fine.' });

  expect((await belay.ended(runId)).status).toBe('completed');
});

test('context: the model and the rule both see the sources', async () => {
  const asked = script('I want my 400 back.', call('refund_order'));

  const run = await about('o-2', 'order-desk', 'I want my 400 back.');

  expect(promptOf(asked[0])).toMatch(/total[^]{1,5}400[^]*Returns are free/);
  expect(eventsOf(run, 'permission_check')).toMatchObject([{ result: 'review', reason: 'a large refund' }]);
});

test('checks: a false claim goes back to the model, and a hand-off ends the run', async () => {
  script('Refund, honestly.', { text: 'Refunded.' }, call('refund_order'));
  script('I want to sue.', call('open_ticket', { summary: 'Angry.' }));

  const run = await about('o-3', 'refunds', 'Refund, honestly.');

  expect(eventsOf(run, 'verification').map(({ passed }) => passed)).toEqual([false, true]);
  expect(run.status).toBe('completed');
  expect((await belay.run({ definition: 'front-desk', intent: 'I want to sue.' })).status).toBe('handed_off');
});

test('workflows: each stage has its own tools, and a refunded order skips the refund', async () => {
  const first = script('It is cracked.', call('get_order'), { text: 'Fair.' }, call('refund_order'));
  const second = script('It is still cracked.', call('get_order'));

  await about('o-4', 'claims', 'It is cracked.');
  await about('o-4', 'claims', 'It is still cracked.');

  expect(first.map(offeredIn).map(String)).toEqual([
    'get_order',
    'get_order',
    'refund_order',
    'refund_order',
    '',
  ]);
  expect(second.map(offeredIn).map(String)).toEqual(['get_order', 'get_order', '']);
});

test("threads: a turn sees the one before, and another customer's is refused", async () => {
  const [first, second] = commandsOf('threads');
  const asked = script('What did I just tell you?');

  await sh(first);
  await belay.run(intentOf(second));

  expect(promptOf(asked[0])).toContain('My parcel is late.');
  const intruder = {
    definition: 'assistant',
    intent: 'Hi.',
    thread: 'chat-42',
    input: { customerId: 'c-2' },
  };
  expect((await belay.request('POST', '/api/agent-runs', intruder)).status).toBe(409);
});

test("memory: a note reaches only its customer's later runs, until it is deleted", async () => {
  const [tell, ask, list, remove] = commandsOf('memory');
  script('Please never phone me.', call('remember', { note: 'No calls.' }));
  const asked = script('How will you reach me?');
  const askAs = (customerId) =>
    belay.run({ definition: 'concierge', intent: 'How will you reach me?', input: { customerId } });

  await belay.run(intentOf(tell));
  await belay.run(intentOf(ask));
  await askAs('c-2');
  const { id } = await until(async () => (await belay.get('/api/definitions/concierge/notes')).notes[0]);
  expect(await sh(list)).toContain(id);
  await sh(remove.replace('<noteId>', id));
  await askAs('c-1');

  expect(asked.map((request) => promptOf(request).includes('No calls.'))).toEqual([true, false, false]);
});

test("child runs: the child works on its parent's order", async () => {
  script('It arrived broken.', call('ask_refunds', { intent: 'Pay it back.' }));
  const asked = script('Pay it back.', call('refund_order'));

  const run = await about('o-5', 'complaints', 'It arrived broken.');

  expect(eventsOf(run, 'tool_result')).toMatchObject([{ result: { status: 'completed' } }]);
  expect(promptOf(asked[0])).toContain('o-5');
  expect(promptOf(asked[0])).not.toContain('broken');
});

test('outages: a source with two attempts is not waited for', async () => {
  const run = await belay.run({ definition: 'stock-desk', intent: 'Any hats?' });

  expect(run).toMatchObject({ status: 'failed', fault: 'tool' });
});

test('models: a route picks the model, and the fallback takes over when it fails', async () => {
  const asked = script('Advise me.', errorReply(401, 'No.'));

  await belay.run({ definition: 'advisor', intent: 'Advise me.', input: { plan: 'business' } });
  await belay.run({ definition: 'advisor', intent: 'Advise me.', input: { plan: 'free' } });

  expect(asked.map(({ model }) => model)).toEqual(['anthropic', 'ollama', 'default']);
});

test('attachments: the command and the program send their files to the model', async () => {
  writeFileSync(join(guides.project.dir, 'photo.jpg'), Buffer.from('ffd8ffe000104a46494600', 'hex'));
  writeFileSync(join(guides.project.dir, 'invoice.pdf'), '%PDF-1.4\n');
  const asked = script('What is wrong with this parcel?');

  await sh(commandsOf('attachments')[0]);
  expect(await outputOf(guides.program('attachments'))).toBe('Done.\n');

  expect(asked.map((request) => promptOf(request).match(/(?<=data:)[\w/]+/g))).toEqual([
    ['image/jpeg', 'application/pdf'],
    ['image/jpeg'],
  ]);
});

test('mcp: a client lists the tools, and its large refund is made once it is approved', async () => {
  const [create, list] = commandsOf('mcp');
  const KEY = JSON.parse(await sh(`${create} --json`)).key;

  expect(await sh(list, { KEY })).toMatch(/get_order[^]*refund_order/);
  expect(await outputOf(guides.program('mcp', { KEY }))).toContain("status: 'pending'");
  const [{ runId }] = await runsReaching(belay, 'partner', 1);
  const [{ approvalId }] = eventsOf(await belay.trajectory(runId), 'approval_requested');
  await belay.post(`/api/approvals/${approvalId}`, { decision: 'approve' });

  expect(eventsOf(await belay.ended(runId), 'tool_result')).toMatchObject([{ result: { refunded: true } }]);
});

test('mcp tools: the analyst reads freely, cannot move a file, and needs review to write one', async () => {
  const path = join(guides.project.dir, 'definitions/reports/q1.txt');
  const write = callLike('files_write_file', { path, content: 'Sales fell.' });
  const asked = script('Analyse it.', callLike('files_read_text_file', { path }), callLike('tracker'), write);

  const run = await belay.run({ definition: 'analyst', intent: 'Analyse it.' });

  expect(eventsOf(run, 'permission_check').map(({ result }) => result)).toEqual([
    'allowed',
    'allowed',
    'review',
  ]);
  expect(promptOf(asked[1])).toContain('Sales rose.');
  expect(String(offeredIn(asked[0]))).not.toContain('move_file');
});

test('mcp tools: only the error that failedWhen knows is sure', async () => {
  const failing = (text) =>
    callLike('payments', { result: { isError: true, content: [{ type: 'text', text }] } });
  const asked = script('Pay up.', failing('Insufficient funds.'), failing('It broke.'));

  await belay.run({ definition: 'payer', intent: 'Pay up.' });

  expect(answersIn(asked[2]).map((text) => text.includes('It is unknown'))).toEqual([false, true]);
});

test('business outcomes: a coupon finds its run, and counts in the usage', async () => {
  const [report, usage] = commandsOf('business-outcomes');
  script('Win them back.', call('issue_coupon'));
  const { runId } = await belay.run({ definition: 'win-back', intent: 'Win them back.' });

  await until(async () => JSON.parse(await sh(report)).runId === runId);
  await until(async () => JSON.stringify(await belay.get('/api/usage')).includes('coupon_redeemed'));

  expect(await sh(usage)).toMatch(/coupon_redeemed.*84\.5/);
});

describeWithSandbox('the guide to the sandbox', (path) => {
  PATH = path;

  test("changes the run's copy, and leaves the original alone", async () => {
    const [edit, compare] = commandsOf('sandbox');
    const file = { path: 'src/greet.js' };
    const asked = script(
      'Mend the spelling',
      call('read_file', file),
      call('write_file', { ...file, content: 'Hello\n' }),
    );

    const { runId } = await belay.run(intentOf(edit));

    expect(promptOf(asked[1])).toContain('Helo');
    expect((await guides.shell(compare.replace('<runId>', runId))).stdout).toMatch(/< .*Helo[^]*> Hello/);
  });
});
