import { expect, onTestFinished, test } from 'vitest';
import { createProject, eventsOf, settingsFor, until } from '../support/belay.ts';
import { startModelServer } from '../support/model-server.ts';
import { agentWith, gate } from '../support/scripted.ts';
import { json, startToolServer } from '../support/tool-server.ts';

const RUNS = 100;
const KILLS = 5;
const STEPS = 9;
const EFFECTS = ['read', 'idempotent', 'write'];
/** How many tool calls a process gets through before the next kill is prepared. */
const CALLS_PER_LIFE = 30;
/** Enough to spring a trap, however many runs the kills before it left waiting for a person. */
const FRESH_RUNS = 12;

/** Springs once a process has made progress, and then holds one request of every kind unanswered. */
function createTrap() {
  const held = new Map();
  const sprung = gate();
  let calls = 0;
  return {
    held,
    sprung: sprung.opened,
    async pass(kind, request) {
      if (kind !== 'model') calls += 1;
      if (calls <= CALLS_PER_LIFE || held.has(kind)) return;
      held.set(kind, request);
      if (held.size === EFFECTS.length + 1) sprung.open();
      await new Promise(() => {});
    },
  };
}

async function startWorld() {
  const world = { trap: undefined };
  const model = await startModelServer(async ({ messages }) => {
    const [run, step] = [Number(messages[1].content), messages.filter(({ role }) => role === 'tool').length];
    await world.trap?.pass('model', { run, step });
    if (step === STEPS) return { text: `Run ${run} is done.` };
    return { calls: [{ name: EFFECTS[(run + step) % EFFECTS.length], args: { run, step } }] };
  });
  const tools = await startToolServer(async ({ path, body }) => {
    await world.trap?.pass(path.slice(1), body);
    return json(body);
  });
  const project = createProject({
    'belay.yaml': settingsFor(model),
    'tools/effects.yaml': EFFECTS.map((effect) => ({
      name: effect,
      effect,
      // Short, since a call that a kill interrupts is left alone until its deadline.
      timeout: '3s',
      retry: { attempts: 20 },
      http: { url: `${tools.url}/${effect}` },
    })),
    'agents/agent.yaml': agentWith('agent'),
  });
  onTestFinished(async () => {
    await project.close();
    await Promise.all([model.close(), tools.close()]);
  });
  return Object.assign(world, { model, tools, project });
}

async function settledRuns(belay, runIds) {
  await until(
    async () => (await belay.get('/api/agent-runs?status=running&limit=1')).runs.length === 0,
    'every run to end or wait',
    200_000,
  );
  return Promise.all(runIds.map((runId) => belay.trajectory(runId)));
}

function expectSafe(run, index, requests) {
  const sent = requests.filter(({ body }) => body.run === index);
  const calls = eventsOf(run, 'reasoning').flatMap((event) => event.calls);
  const about = (type, { callId }) => eventsOf(run, type).filter((event) => event.callId === callId);
  expect(calls.map(({ args }) => args.step)).toEqual([...calls.keys()]);
  expect(sent.filter(({ body }) => body.step >= calls.length)).toEqual([]);

  for (const call of calls) {
    const keys = sent
      .filter(({ body }) => body.step === call.args.step)
      .map(({ headers }) => headers['idempotency-key']);
    const { idempotencyKey = call.callId } = about('tool_called', call)[0] ?? {};
    expect(keys.filter((key) => key !== idempotencyKey)).toEqual([]);
    expect(keys.length).toBeLessThanOrEqual(about('tool_called', call).length);
    if (call.tool === 'write') expect(keys.length).toBeLessThanOrEqual(1);
    if (about('tool_uncertain', call).length > 0) continue;
    expect(about('tool_result', call)).toMatchObject([{ ok: true, result: call.args }]);
    expect(keys).not.toEqual([]);
  }

  if (run.status === 'completed') {
    expect(run.outcome).toBe(`Run ${index} is done.`);
    expect(eventsOf(run, 'run_ended')).toHaveLength(1);
    expect(eventsOf(run, 'tool_uncertain')).toEqual([]);
  } else {
    expect(run.status).toBe('waiting');
    expect(eventsOf(run, 'tool_uncertain')).toMatchObject([{ tool: 'write', callId: calls.at(-1).callId }]);
  }
}

test('100 concurrent runs survive five kills, and no write is made twice', { timeout: 400_000 }, async () => {
  const world = await startWorld();
  let belay = await world.project.serve();
  // The halt keeps the first runs from finishing before the last are accepted.
  const { haltId } = await belay.post('/api/halts', { reason: 'until all are in' });
  const accepted = [];
  async function submit(count) {
    const intents = Array.from({ length: count }, (_, run) => String(accepted.length + run));
    accepted.push(
      ...(await Promise.all(intents.map((intent) => belay.submit({ definition: 'agent', intent })))),
    );
  }
  await submit(RUNS);
  const traps = Array.from({ length: KILLS }, createTrap);
  world.trap = traps[0];
  // The first kill may come before the answer does.
  const lifted = belay.request('DELETE', `/api/halts/${haltId}`).catch(() => {});

  for (const [index, trap] of traps.entries()) {
    await trap.sprung;
    await belay.kill();
    world.trap = traps[index + 1];
    belay = await world.project.serve();
    if (world.trap) await submit(FRESH_RUNS);
  }

  await lifted;
  const runs = await settledRuns(
    belay,
    accepted.map(({ runId }) => runId),
  );
  for (const [index, run] of runs.entries()) expectSafe(run, index, world.tools.requests);
  const waiting = runs.filter(({ status }) => status === 'waiting');
  const { approvals } = await belay.get('/api/approvals?kind=uncertain');
  expect(new Set(approvals.map(({ runId }) => runId))).toEqual(new Set(waiting.map(({ runId }) => runId)));
  expect(waiting.length).toBeLessThan(runs.length);

  const timesSent = ({ run, step }) =>
    world.tools.requests.filter(({ body }) => body.run === run && body.step === step).length;
  for (const { held } of traps) {
    const write = held.get('write');
    expect(eventsOf(runs[write.run], 'approval_requested')).toMatchObject([
      { kind: 'uncertain', args: write },
    ]);
    expect(timesSent(held.get('idempotent'))).toBeGreaterThan(1);
    expect(timesSent(held.get('read'))).toBeGreaterThan(1);
    const { run, step } = held.get('model');
    expect(eventsOf(runs[run], 'reasoning').length).toBeGreaterThan(step);
  }
  const lost = runs
    .flatMap((run) => eventsOf(run, 'tool_attempt_failed'))
    .filter(({ error }) => error.includes('did not report'));
  expect(lost.length).toBeGreaterThanOrEqual(KILLS);
});
