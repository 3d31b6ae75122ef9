import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { eventsOf } from '../support/belay.ts';
import { agentWith, createScripted } from '../support/scripted.ts';
import { json } from '../support/tool-server.ts';

// Each step uses 15 tokens and costs $0.00002.
const LIMITS = {
  maxSteps: 3,
  maxToolCalls: 3,
  maxTokens: 40,
  maxUsd: 0.00005,
  maxRepeats: 3,
  timeout: '500ms',
};
let scripted, belay;

beforeAll(async () => {
  const agents = Object.entries(LIMITS).map(([limit, value]) => [
    `agents/${limit}.yaml`,
    agentWith(limit, { loop: { [limit]: value } }),
  ]);
  scripted = await createScripted(() => Object.fromEntries(agents));
  belay = await scripted.project.serve();
});
afterAll(() => scripted?.close());

async function play(definition, steps) {
  const { intent, requests } = scripted.script(
    steps.map((calls) => ({ calls })),
    { definition },
  );
  return { run: await belay.run(intent), requests };
}

const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

describe.concurrent('a run', () => {
  test.each([
    { limit: 'maxSteps', perStep: 1, asked: 3, made: 3 },
    { limit: 'maxToolCalls', perStep: 2, asked: 2, made: 3 },
    { limit: 'maxTokens', perStep: 1, asked: 3, made: 2 },
    { limit: 'maxUsd', perStep: 1, asked: 3, made: 2 },
    { limit: 'maxRepeats', perStep: 1, asked: 3, made: 3 },
  ])('stops at $limit and says so', async ({ limit, perStep, asked, made }) => {
    const endpoint = scripted.endpoint();

    const { run, requests } = await play(
      limit,
      times(10, () => times(perStep, () => endpoint.call('write'))),
    );

    expect(run).toMatchObject({
      status: 'stopped',
      fault: 'agent',
      unmet: [`finish within loop.${limit}`],
      tokens: asked * 15,
    });
    expect([requests.length, endpoint.requests.length]).toEqual([asked, made]);
    expect(eventsOf(run, 'tool_result')).toHaveLength(asked * perStep);
  });

  test.each([
    { limit: 'maxSteps', calls: 2 },
    { limit: 'maxToolCalls', calls: 3 },
    { limit: 'maxRepeats', calls: 2 },
  ])('may use all that $limit allows', async ({ limit, calls }) => {
    const endpoint = scripted.endpoint();

    const { run } = await play(
      limit,
      times(calls, () => [endpoint.call('write')]),
    );

    expect(run.status).toBe('completed');
    expect(endpoint.requests).toHaveLength(calls);
  });

  test('may repeat a call whose result changes', async () => {
    const endpoint = scripted.endpoint(...times(5, (percent) => json({ percent })));

    const { run } = await play(
      'maxRepeats',
      times(5, () => [endpoint.call('read')]),
    );

    expect(run.status).toBe('completed');
  });

  test('stops at its timeout, and says what it was waiting for', async () => {
    const { intent } = scripted.script([() => new Promise(() => {})], { definition: 'timeout' });

    expect(await belay.run(intent)).toMatchObject({
      status: 'stopped',
      fault: 'model',
      outcome: expect.stringMatching(/500ms.*waiting for the model/),
      unmet: ['finish within loop.timeout'],
    });
  });
});
