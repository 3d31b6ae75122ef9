import { createHash } from 'node:crypto';
import canonicalize from 'canonicalize';
import { afterEach, beforeEach, describe, expect, test } from 'vitest';
import { createProject, eventsOf, settingsFor, typesOf } from '../support/belay.ts';
import { startModelServer } from '../support/model-server.ts';
import { startNats } from '../support/nats.ts';
import { json, startToolServer } from '../support/tool-server.ts';

const ONE_TOOL_CALL = [
  'run_started',
  'user_intent',
  'context_loaded',
  'model_selected',
  'prompt_assembled',
  'reasoning',
  'permission_check',
  'tool_called',
  'tool_result',
  'cost',
  'model_selected',
  'prompt_assembled',
  'reasoning',
  'cost',
  'run_ended',
];

let model, tools, project, nats;

beforeEach(async () => {
  model = await startModelServer(({ messages }) =>
    messages.at(-1).role === 'user'
      ? { calls: [{ name: 'issue_coupon', args: { memberId: 'm-1', value: 10 } }] }
      : { text: `Done: ${messages.at(-1).content}` },
  );
  tools = await startToolServer(() => json({ couponId: 'c-1' }));
  project = createProject({
    'belay.yaml': settingsFor(model),
    'tools/coupons.yaml': {
      name: 'issue_coupon',
      input: {
        type: 'object',
        required: ['memberId'],
        properties: { memberId: { type: 'string' }, value: { type: 'number' } },
      },
      http: { method: 'POST', url: `${tools.url}/members/{memberId}/coupons` },
    },
    'agents/loyalty.yaml': {
      name: 'loyalty',
      instructions: 'Help.',
      tools: [{ name: 'issue_coupon', authority: 'auto' }],
    },
  });
});

afterEach(async () => {
  await project.close();
  await Promise.all([model.close(), tools.close(), nats?.stop()]);
  nats = undefined;
});

describe.each([
  ['embedded', () => project.serve()],
  ['as five processes on NATS', async () => project.cluster((nats ??= await startNats()).url)],
])('a run with one tool call, %s', (_mode, start) => {
  test('holds every step in order, chained by hash, and reads the same after kill -9', async () => {
    const belay = await start();
    const run = await belay.run({ definition: 'loyalty', intent: 'win back m-1' });

    expect(typesOf(run)).toEqual(ONE_TOOL_CALL);
    expect(run).toMatchObject({
      status: 'completed',
      outcome: 'Done: {"couponId":"c-1"}',
      tokens: 30,
      usd: 0.00004,
      fault: null,
    });
    for (const [seq, { hash, ...event }] of run.events.entries()) {
      expect(event).toMatchObject({
        runId: run.runId,
        definitionVersion: 1,
        seq,
        prev: run.events[seq - 1]?.hash ?? null,
      });
      expect(hash).toBe(createHash('sha256').update(canonicalize(event)).digest('hex'));
    }
    expect(tools.requests).toMatchObject([
      {
        path: '/members/m-1/coupons',
        body: { value: 10 },
        headers: { 'idempotency-key': eventsOf(run, 'tool_called')[0].idempotencyKey },
      },
    ]);
    expect(model.requests).toHaveLength(2);
    const listed = await belay.get('/api/agent-runs');

    await Promise.all(Object.values(belay.processes ?? { belay }).map((process) => process.kill()));
    const restarted = await start();
    expect(await restarted.trajectory(run.runId)).toEqual(run);
    expect(await restarted.get('/api/agent-runs')).toEqual(listed);
    expect({ ...listed.runs[0], events: run.events }).toEqual(run);
  });
});
