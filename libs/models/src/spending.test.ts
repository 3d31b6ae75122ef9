import { expect, it } from 'vitest';
import { errorReply } from '../../../test/support/model-server.ts';
import { estimateUpperUsd } from './index.ts';
import {
  chargeOf,
  chunk,
  configOf,
  events,
  failureIn,
  LISTED,
  ok,
  promptOf,
  serve,
} from './testing/harness.ts';

const price = { input: 1, output: 1 };
const TEXT = 'A long answer. '.repeat(200);
const usage = { prompt_tokens: 1000, completion_tokens: 100 };

it('a request that was never sent says so, and has no charge', async () => {
  const { ask, server } = await serve(() => ({}));
  await server.close();
  const answer = await ask({ price });
  expect([failureIn(answer).unsent, answer.charge]).toEqual([true, undefined]);
});

it('a refused request has no charge', async () => {
  const { ask } = await serve(() => errorReply(503, 'Down.'));
  expect((await ask({ price })).charge).toBeUndefined();
});

it('a connection that is dropped unanswered is charged for its prompt alone', async () => {
  const { ask } = await serve(() => ({ cut: 'before' }));
  const answer = await ask({ price });
  expect(failureIn(answer)).toMatchObject({ dropped: true });
  expect(answer.charge).toMatchObject({ estimated: true, usage: { outputTokens: 0 } });
});

const begun = chunk({ content: TEXT });
it.each([
  ['no usage', { text: TEXT, usage: null }],
  ['a usage of nothing', { text: TEXT, usage: { prompt_tokens: 0, completion_tokens: 0 } }],
  ['an impossible usage', { text: TEXT, usage: { ...usage, completion_tokens: Number.MAX_SAFE_INTEGER } }],
  ['a stream that is cut', ok(events(begun))],
  ['a stream cut after an early usage', ok(events({ usage: { ...usage, completion_tokens: 1 } }, begun))],
  ['an error after some text', ok(events(begun, { error: { code: 502, message: 'Gone' } }))],
])('a reply with %s is counted by estimate', async (_, reply) => {
  const { ask } = await serve(() => reply);
  const { charge } = await ask({ price });
  expect(charge).toMatchObject({ estimated: true, usage: { outputTokens: 1000 } });
  expect(charge?.usage?.inputTokens).toBeGreaterThan(0);
  expect(charge?.usd).toBe(charge!.usage!.totalTokens / 1e6);
});

it('so is a reply of the Responses API', async () => {
  const { ask } = await serve(() => ok(events({ type: 'response.output_text.delta', delta: TEXT })));
  const { charge } = await ask({ price, api: 'responses' });
  expect(charge).toMatchObject({ estimated: true, usage: { outputTokens: 1000 } });
});

it.each([
  [{ cost: 0.5 }, {}, 0.5],
  [{ cost: 0.5 }, { price }, 0.5],
  [{ cost: { total_cost: 0.5 } }, {}, 0.5],
  [{ cost: 0.25, is_byok: true, cost_details: { upstream_inference_cost: 2 } }, {}, 2.25],
  [{ cost: 0.25, is_byok: false, cost_details: { upstream_inference_cost: 0.25 } }, {}, 0.25],
  [{ cost_in_usd_ticks: 5_000_000_000 }, {}, 0.5],
  [{ cost: 0 }, {}, null],
  [{ cost: 0 }, { price }, 0.0011],
  [{ cost: -1 }, { price }, 0.0011],
  [{ cost: 1e300 }, { price }, 0.0011],
])('a usage with %j, under %j, costs %d', async (cost, config, usd) => {
  const { ask } = await serve(() => ({ text: 'Hi', usage: { ...usage, ...cost } }));
  expect((await ask(config)).charge?.usd).toBe(usd);
});

it.each([
  ['priority', undefined, 0.007],
  [undefined, 'priority', 0.007],
  ['priority', 'default', 0.0035],
])('a listed model asked for the tier %s and served in %s costs %d', async (asked, served, usd) => {
  const body = events({ ...chunk({ content: 'Hi' }, 'stop'), usage, service_tier: served });
  const params = asked ? { service_tier: asked } : {};
  expect((await chargeOf(body, { ...LISTED, params })).usd).toBe(usd);
});

it('the upper estimate allows for the priority tier', async () => {
  const [usual, priority] = await Promise.all(
    [{}, { service_tier: 'priority' }].map((params) =>
      estimateUpperUsd(configOf({ ...LISTED, params }), promptOf(), {}),
    ),
  );
  expect(priority).toBeGreaterThanOrEqual(2 * usual!);
});

it.each([429, 200])("Gemini's retryDelay is passed on from a %i", async (status) => {
  const details = [{ '@type': 'type.googleapis.com/google.rpc.RetryInfo', retryDelay: '34.5s' }];
  const error = { code: 429, message: 'Slow down.', status: 'RESOURCE_EXHAUSTED', details };
  const { ask } = await serve(() => ({
    status,
    body: JSON.stringify(status === 200 ? { error } : [{ error }]),
  }));
  expect(failureIn(await ask())).toMatchObject({ kind: 'transient', retryAfterMs: 34_500 });
});
