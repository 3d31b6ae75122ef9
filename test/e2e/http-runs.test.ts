import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { eventsOf, until } from '../support/belay.ts';
import { startNats } from '../support/nats.ts';
import { framesOf, REPORT, startShop, type Shop } from './http-fixture.ts';

const asFrames = (events) => events.map((data) => ({ id: data.seq, event: data.type, data }));

describe.each(['embedded', 'five processes'])('runs over HTTP, %s', (mode) => {
  let shop: Shop;
  let nats;
  beforeAll(async () => {
    nats = mode === 'embedded' ? undefined : await startNats();
    shop = await startShop(nats?.url);
  });
  afterAll(async () => {
    await shop?.close();
    await nats?.stop();
  });

  const submit = (intent, query = '') =>
    shop.request('POST', `/api/agent-runs${query}`, { definition: 'shop', ...intent });

  it('accepts an intent with 202, and starts a new run for each one without an id', async () => {
    const [first, second] = [await submit({ intent: 'hello' }), await submit({ intent: 'hello' })];

    expect([first.status, second.status]).toEqual([202, 202]);
    expect(first.body).toMatchObject({ definition: 'shop', definitionVersion: 1, requester: 'admin' });
    expect(first.headers.get('location')).toBe(`/api/agent-runs/${first.body.runId}`);
    expect(second.body.runId).not.toBe(first.body.runId);
  });

  it('repeats the outcome for the same id, and refuses a different body', async () => {
    const first = await submit({ intent: 'hello', id: 'same' }, '?wait=50s');
    expect(first).toMatchObject({ status: 200, body: { status: 'completed', outcome: 'Done.' } });

    expect(await submit({ intent: 'hello', id: 'same' }, '?wait=50s')).toMatchObject({
      status: 200,
      body: first.body,
    });
    expect(await submit({ intent: 'hello', id: 'same' })).toMatchObject({ status: 202, body: first.body });
    expect((await submit({ intent: 'goodbye', id: 'same' })).status).toBe(409);
  });

  it('answers a wait with 200 when the run needs a person, and 202 when time runs out', async () => {
    expect(await submit({ intent: 'refund' }, '?wait=50s')).toMatchObject({
      status: 200,
      body: { status: 'waiting' },
    });
    expect(await submit({ intent: 'stall' }, '?wait=50ms')).toMatchObject({
      status: 202,
      body: { status: 'running' },
    });
  });

  it('gives the trajectory under both paths, after a wait', async () => {
    const { runId } = await shop.submit({ definition: 'shop', intent: 'hello' });

    const trajectory = await shop.get(`/api/agent-runs/${runId}?wait=50s`);

    expect(trajectory).toMatchObject({ runId, status: 'completed' });
    expect(trajectory.events.at(-1)).toMatchObject({ type: 'run_ended', seq: trajectory.events.length - 1 });
    expect(await shop.get(`/api/flash/agent-runs/${runId}`)).toEqual(trajectory);
  });

  it('lists runs newest first, filtered and in pages', async () => {
    for (const id of ['a', 'b', 'c'])
      await shop.run({ definition: 'other', intent: 'hello', id, thread: 'listed' });

    const query = '?definition=other&thread=listed&status=completed&limit=2';
    const first = await shop.get(`/api/agent-runs${query}`);
    const second = await shop.get(
      `/api/flash/agent-runs${query}&cursor=${encodeURIComponent(first.nextCursor)}`,
    );

    expect([first, second].map(({ runs }) => runs.map((run) => run.intentId))).toEqual([['c', 'b'], ['a']]);
    expect(second.nextCursor).toBeNull();
  });

  it('serves a large value only through a run that refers to it', async () => {
    const run = await shop.run({ definition: 'shop', intent: 'report' });
    const unrelated = await shop.run({ definition: 'shop', intent: 'hello' });
    const { hash } = eventsOf(run, 'tool_result')[0].refs.result;

    const content = await shop.request('GET', `/api/agent-runs/${run.runId}/content/${hash}`);

    expect(content.headers.get('content-type')).toMatch(/^application\/json/);
    expect(content.body).toEqual(REPORT);
    expect((await shop.request('GET', `/api/agent-runs/${unrelated.runId}/content/${hash}`)).status).toBe(
      404,
    );
  });

  it('cancels a run, which also ends a wait on it', async () => {
    const { runId } = await shop.submit({ definition: 'shop', intent: 'stall' });
    const waiting = shop.get(`/api/agent-runs/${runId}?wait=50s`);

    const cancelled = await shop.request('POST', `/api/agent-runs/${runId}/cancel`, { reason: 'too slow' });

    expect(cancelled).toMatchObject({
      status: 200,
      body: { status: 'cancelled', outcome: expect.stringContaining('too slow') },
    });
    expect((await waiting).status).toBe('cancelled');
  });

  it('lists, reads and decides an approval, once', async () => {
    const { runId, approvalId } = await shop.pendingRefund();
    const path = `/api/approvals/${approvalId}`;
    expect(await shop.get(path)).toMatchObject({
      runId,
      status: 'pending',
      tool: 'refund',
      args: { amount: 30 },
    });

    const decided = await shop.post(path, { decision: 'approve', args: { amount: 7 }, note: 'less' });

    expect(decided).toMatchObject({
      status: 'decided',
      decision: 'approve',
      decidedBy: 'admin',
      note: 'less',
    });
    expect((await shop.request('POST', path, { decision: 'approve' })).status).toBe(409);
    expect((await shop.get(`/api/agent-runs/${runId}?wait=50s`)).status).toBe('completed');
    expect(shop.tools.requests.findLast((request) => request.path === '/refund')?.body).toEqual({
      amount: 7,
    });
  });

  it('streams events as they happen, and ends after run_ended', async () => {
    const { runId, approvalId } = await shop.pendingRefund();
    const stream = await shop.follow(runId);
    expect(stream.headers.get('content-type')).toMatch(/^text\/event-stream/);

    await shop.post(`/api/approvals/${approvalId}`, { decision: 'reject' });

    const frames = await framesOf(stream);
    expect(frames.at(-1)?.event).toBe('run_ended');
    expect(frames).toEqual(asFrames((await shop.trajectory(runId)).events));
  });

  it('resumes a stream after Last-Event-ID, and gives 204 once nothing is left', async () => {
    const { runId } = await shop.pendingRefund();
    const seen = (await shop.trajectory(runId)).events.length;
    const resumed = await shop.follow(runId, { 'last-event-id': String(seen - 1) });
    await shop.post(`/api/agent-runs/${runId}/cancel`);
    const { events } = await shop.trajectory(runId);

    expect(await framesOf(resumed)).toEqual(asFrames(events.slice(seen)));
    expect(await framesOf(await shop.follow(runId, { 'last-event-id': '0' }))).toEqual(
      asFrames(events.slice(1)),
    );
    expect((await shop.follow(runId, { 'last-event-id': String(events.length - 1) })).status).toBe(204);
  });

  it('takes the stream and the wait from a key that is revoked', async () => {
    const { key, keyId } = await shop.makeKey(['runs:read', 'runs:write']);
    const waiting = shop.request(
      'POST',
      '/api/agent-runs?wait=50s',
      { definition: 'shop', intent: 'stall', id: 'revoked' },
      key,
    );
    await until(async () => (await shop.get('/api/agent-runs?intentId=revoked')).runs[0]);
    // Another key's run, which the revocation leaves open.
    const { runId } = await shop.pendingRefund();
    const stream = await shop.follow(runId, { authorization: `Bearer ${key}` });

    await shop.request('DELETE', `/api/keys/${keyId}`);

    expect((await framesOf(stream))[0].event).toBe('run_started');
    expect((await waiting).status).toBe(401);
    expect((await shop.trajectory(runId)).status).toBe('waiting');
  });
});

it('answers waits and ends streams when the server is told to stop', async () => {
  const shop = await startShop();
  onTestFinished(shop.close);
  const intent = { definition: 'shop', intent: 'refund', thread: 'one' };
  const stream = await shop.follow((await shop.run(intent)).runId);
  // Queued behind the first, so it stays open with no work for the server to finish.
  const waiting = shop.request('POST', '/api/agent-runs?wait=10m', intent);
  await until(async () => (await shop.get('/api/agent-runs')).runs.length === 2);

  const stopped = shop.stop();

  expect(await waiting).toMatchObject({ status: 202, body: { status: 'running' } });
  expect((await framesOf(stream)).map(({ event }) => event)).toContain('approval_requested');
  expect(await stopped).toBe(0);
});
