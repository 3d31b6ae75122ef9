// One kill -9 catches a long run, a workflow and a line of runs, each in its middle.
import { isDeepStrictEqual } from 'node:util';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { eventsOf, settingsFor, until } from '../support/belay.ts';
import { errorReply } from '../support/model-server.ts';
import { agentWith, createScripted, gate } from '../support/scripted.ts';
import { json, text } from '../support/tool-server.ts';

const PATIENCE_MS = 240_000;
vi.setConfig({ testTimeout: PATIENCE_MS, hookTimeout: PATIENCE_MS });

const WINDOW = 16_000;
const PAGE = 'The quick brown fox jumps over the lazy dog, and then it rests. '.repeat(10);
const LONG = { loop: { maxSteps: 300, maxToolCalls: 300 } };
const silence = () => new Promise(() => {});
const sizeOf = (request) => JSON.stringify([request.messages, request.tools]).length / 4;

let scripted, belay, long, staged, line;
const held = gate();

const files = ({ model }) => {
  const { models } = settingsFor(model);
  return {
    'belay.yaml': { models: { ...models, small: { ...models.default, contextWindow: WINDOW } } },
    'skills/research/SKILL.md': '---\nname: research\ndescription: Find facts.\n---\nRead twice.',
    'agents/long.yaml': agentWith('long', { ...LONG, model: 'small' }),
    'agents/unsized.yaml': agentWith('unsized', LONG),
    'agents/pair.yaml': { name: 'pair', concurrency: 2, tools: ['write'] },
    'agents/staged.yaml': agentWith('staged', {
      memory: { shared: true },
      context: [{ name: 'facts', tool: 'read', args: { place: '{{ input.place }}' }, refresh: 'step' }],
      workflow: [
        { name: 'study', skill: 'research', tools: ['read'] },
        { name: 'escalate', when: 'context.facts.urgent' },
        { name: 'act', instructions: 'Act now.', tools: ['write'] },
      ],
    }),
  };
};

/** A model that reads one page a step, and refuses a prompt over its window as a provider does. */
function reader(definition, steps, page, stallAt?) {
  const pages = scripted.endpoint(...Array(steps).fill(text(page)));
  let stalled = false;
  const turn = (request) => {
    if (sizeOf(request) > WINDOW)
      return errorReply(400, `The maximum context length is ${WINDOW} tokens.`, {
        code: 'context_length_exceeded',
      });
    const last = request.messages.findLast(({ tool_calls }) => tool_calls)?.tool_calls[0];
    const step = last ? JSON.parse(last.function.arguments).step + 1 : 1;
    if (step === stallAt && !stalled) return ((stalled = true), silence());
    return step < steps ? { calls: [pages.call('read', { step })] } : { text: 'All read.' };
  };
  return { ...scripted.script(Array(2 * steps).fill(turn), { definition, id: 'only' }), pages };
}

async function finished({ intent }) {
  const { runId } = await until(
    async () => {
      const summary = await belay.post('/api/agent-runs?wait=30s', intent);
      return summary.endedAt && summary;
    },
    'the run to end',
    PATIENCE_MS,
  );
  return belay.trajectory(runId);
}

async function startStaged() {
  const facts = scripted.endpoint(
    ...[1, 2, 2, 2, 2].map((zone) => json({ zone, urgent: false, area: 'north' })),
  );
  const writes = scripted.endpoint();
  const write = { calls: [writes.call('write')] };
  const input = { zebra: 1, ...facts.call('read').args };
  const script = scripted.script([write, { text: 'Studied.' }, silence, write], {
    definition: 'staged',
    id: 'only',
    input,
  });
  await belay.submit(script.intent);
  await script.asked(3);
  return { ...script, writes };
}

/** One run waits for approval, two take the places, two stand behind them, and the first is approved. */
async function startLine() {
  const writes = scripted.endpoint();
  const approved = scripted.script([{ calls: [writes.call('write')] }], {
    definition: 'pair',
    id: 'approved',
  });
  expect((await belay.run(approved.intent)).status).toBe('waiting');
  const others = ['a', 'b', 'c', 'd'].map((id) =>
    scripted.script([() => held.opened, () => held.opened], { definition: 'pair', id }),
  );
  for (const [index, { intent, asked }] of others.entries()) {
    await belay.submit(intent);
    if (index < 2) await asked();
  }
  const { approvals } = await belay.get('/api/approvals');
  await belay.post(`/api/approvals/${approvals[0].approvalId}`, { decision: 'approve' });
  return { approved, others, writes };
}

beforeAll(async () => {
  scripted = await createScripted(files);
  belay = await scripted.project.serve();
  long = reader('long', 300, PAGE, 150);
  await belay.submit(long.intent);
  [staged, line] = await Promise.all([startStaged(), startLine()]);
  await until(() => long.requests.length >= 150, 'step 150', PATIENCE_MS);
  await belay.kill();
  belay = await scripted.project.serve();
});

afterAll(() => scripted.close());

test.concurrent('300 steps fit a window of 16,000 tokens, and each prompt extends the last until a cut', async () => {
  const run = await finished(long);
  const { requests, pages } = long;
  expect(run).toMatchObject({ status: 'completed', outcome: 'All read.' });
  expect([requests.length, pages.requests.length, eventsOf(run, 'model_failed')]).toEqual([301, 299, []]);
  expect(requests[150]).toEqual(requests[149]);

  const cuts = requests.slice(1).filter(({ messages }, index) => {
    const before = requests[index].messages;
    return !isDeepStrictEqual(messages.slice(0, before.length), before);
  });
  expect(cuts).toHaveLength(eventsOf(run, 'context_compacted').length);
  expect(cuts.length).toBeGreaterThan(3);
  expect(cuts.length).toBeLessThan(20);
});

test.concurrent('with no contextWindow, one refusal teaches the run its size', async () => {
  const run = await finished(reader('unsized', 25, PAGE.repeat(10)));
  expect(run.status).toBe('completed');
  expect(eventsOf(run, 'model_failed')).toMatchObject([{ kind: 'overflow' }]);
  const [first, ...later] = eventsOf(run, 'context_compacted').map(({ reason }) => reason);
  expect([first, new Set(later)]).toEqual(['overflow', new Set(['window'])]);
});

test.concurrent('one refusal teaches a whole thread its size', async () => {
  const turn = (request) =>
    sizeOf(request) > WINDOW
      ? errorReply(400, 'The maximum context length is exceeded.', { code: 'context_length_exceeded' })
      : { text: PAGE.repeat(20) };
  const runs = [];
  for (let turns = 0; turns < 14; turns++)
    runs.push(
      await finished(
        scripted.script([turn, turn], { definition: 'unsized', thread: 'long', id: `turn-${turns}` }),
      ),
    );
  expect(new Set(runs.map(({ status }) => status))).toEqual(new Set(['completed']));
  const [first, ...later] = runs.flatMap((run) =>
    eventsOf(run, 'context_compacted').map(({ reason }) => reason),
  );
  expect([first, new Set(later)]).toEqual(['overflow', new Set(['window'])]);
});

test.concurrent('a workflow goes on in its stage with the same prompt, and each stage keeps to its tools', async () => {
  const run = await finished(staged);
  const { requests, writes } = staged;
  expect(run.status).toBe('completed');
  expect(requests[3]).toEqual(requests[2]);
  expect(run.events.filter(({ stage }) => stage).map(({ type, stage }) => `${type} ${stage}`)).toEqual([
    'stage_started study',
    'stage_skipped escalate',
    'stage_started act',
  ]);
  expect(eventsOf(run, 'prompt_assembled').map(({ skill }) => skill)).toEqual([
    'research',
    'research',
    null,
    null,
  ]);
  expect(
    [0, 3].map((at) => [requests[at].messages[0].content, requests[at].tools.map((it) => it.function.name)]),
  ).toEqual([
    [expect.stringContaining('Read twice.'), ['read']],
    [expect.stringContaining('Act now.'), ['write']],
  ]);
  expect(eventsOf(run, 'permission_check').map(({ result }) => result)).toEqual(['denied', 'allowed']);
  expect(writes.requests).toHaveLength(1);
});

test.concurrent('concurrency holds around an approval and the restart', async () => {
  const { approved, others, writes } = line;
  await Promise.all(others.slice(0, 2).map(({ asked }) => asked(2)));
  expect([...others, writes].map(({ requests }) => requests.length)).toEqual([2, 2, 0, 0, 0]);
  held.open({ text: 'Done.' });

  const runs = await Promise.all([approved, ...others].map(finished));
  expect(runs.map(({ status }) => status)).toEqual(Array(5).fill('completed'));
  const CHANGE = { slot_taken: 1, run_waiting: -1, run_ended: -1 };
  const changes = runs
    .flatMap(({ events }) => events.filter(({ type }) => type in CHANGE))
    .toSorted((a, b) => a.at.localeCompare(b.at) || CHANGE[a.type] - CHANGE[b.type]);
  let places = 0;
  expect(Math.max(...changes.map(({ type }) => (places += CHANGE[type])))).toBe(2);
  expect([places, writes.requests.length]).toEqual([0, 1]);
});
