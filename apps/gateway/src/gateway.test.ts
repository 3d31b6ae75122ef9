// What a real ledger does not do on demand: lose a broadcast, go away, refuse, or answer nonsense.
import { createLocalBus } from '@belay/bus';
import {
  refuse,
  runIdOf,
  TOPICS,
  type LedgerReply,
  type RequestName,
  type RunStatus,
} from '@belay/contracts';
import { blankSummary } from '@belay/core';
import { PlatformModule, systemClock } from '@belay/service';
import { Controller, Get, type DynamicModule, type Type } from '@nestjs/common';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { createHttpApplication, GatewayModule, HealthModule } from './index.ts';

const RUN = runIdOf('assistant', 'one');
const INTENT = { definition: 'assistant', intent: 'hello', id: 'one' };
const PATIENT = { timeout: 30_000 };

type Ledger = Partial<Record<RequestName, (request: { from: number; limit: number }) => LedgerReply>>;

const ok = (value: unknown): LedgerReply => ({ ok: true, value });
const summary = (status: RunStatus) => ({ ...blankSummary(RUN, 1), status });

function event(seq: number, padding = '') {
  const envelope = { v: 1, seq, at: '', prev: null, hash: '', runId: RUN, definitionVersion: 1 };
  return { ...envelope, type: 'run_resumed', padding };
}

function page(from: number, lastSeq: number, status: RunStatus, padding = '') {
  const events = from > lastSeq ? [] : [event(from, padding)];
  return ok({ events, lastSeq, streamBytes: 1, summary: summary(status) });
}

class Root {
  readonly name = 'root';
}

async function start(
  ledger: Ledger,
  modules: (Type | DynamicModule)[] = [GatewayModule.register({ adminKey: 'secret', version: '1.2.3' })],
) {
  const logger = { debug: vi.fn(), info: vi.fn(), warn: vi.fn(), error: vi.fn() };
  const bus = createLocalBus({ logger });
  for (const [name, answer] of Object.entries(ledger)) {
    await bus.serve(name, async (request) => answer(request as { from: number; limit: number }));
  }
  const platform = {
    bus,
    logger,
    clock: systemClock,
    closing: new AbortController().signal,
    uniqueId: () => '',
  };
  const app = await createHttpApplication({
    module: Root,
    imports: [PlatformModule.register(platform), ...modules],
  });
  onTestFinished(() => app.close());
  await app.listen(0, '127.0.0.1');
  const url = await app.getUrl();
  const headers = { authorization: 'Bearer secret', 'content-type': 'application/json' };
  return {
    app,
    bus,
    logger,
    get: (path: string, signal?: AbortSignal) => fetch(url + path, { headers, signal }),
    submit: (query = '') =>
      fetch(`${url}/api/agent-runs${query}`, { method: 'POST', headers, body: JSON.stringify(INTENT) }),
  };
}

describe('starting', () => {
  it('fails on a route that declares no access', async () => {
    class Careless {
      read() {
        return 'secrets';
      }
    }
    // Applied by hand, since tests are compiled without decorator syntax.
    Controller()(Careless);
    Get('/api/secrets')(Careless.prototype, 'read', { value: Careless.prototype.read });
    const careless = { module: Root, controllers: [Careless] };

    await expect(start({}, [careless])).rejects.toThrow('/api/secrets declares no access');
  });

  it('serves health without the gateway', async () => {
    let problems = ['NATS is unreachable.'];
    const { get } = await start({}, [HealthModule.register({ problems: async () => problems })]);

    expect((await get('/healthz')).status).toBe(200);
    expect(await (await get('/readyz')).json()).toMatchObject({ status: 503, detail: problems[0] });
    problems = [];
    expect(await (await get('/readyz')).json()).toEqual({ status: 'ready' });
    expect((await get('/api/agent-runs')).status).toBe(404);
  });
});

describe('a wait', () => {
  it('outlasts a ledger that is away, and needs no broadcast', async () => {
    const away: LedgerReply = { ok: false, refusal: refuse('unavailable', 'The store is down.') };
    const read_summary = vi
      .fn()
      .mockReturnValueOnce(away)
      .mockReturnValue(ok(summary('completed')));
    const { submit } = await start({ submit: () => ok(summary('running')), read_summary });

    const response = await submit('?wait=5m');

    expect([response.status, await response.json()]).toEqual([200, summary('completed')]);
  });

  it('is answered with the current summary when the gateway closes', async () => {
    const accept = vi.fn(() => ok(summary('running')));
    const current = { ...summary('running'), tokens: 7 };
    const { app, submit } = await start({ submit: accept, read_summary: () => ok(current) });
    const waiting = submit('?wait=5m');
    await vi.waitFor(() => expect(accept).toHaveBeenCalled(), PATIENT);

    await app.close();

    const response = await waiting;
    expect([response.status, await response.json()]).toEqual([202, current]);
  });
});

describe('an event stream', () => {
  const path = `/api/agent-runs/${RUN}/events`;

  it('ends cleanly when the gateway closes', async () => {
    const { app, get } = await start({ read_events: ({ from }) => page(from, 0, 'running') });
    const text = (await get(path)).text();

    await app.close();

    expect(await text).toMatch(/^id: 0\nevent: run_resumed\n/);
  });

  it('reads no further than its client does, and stops listening when the client goes', async () => {
    const pages = 2000;
    const padding = 'x'.repeat(200_000);
    const read_events = ({ from }) => page(from, pages, 'running', padding);
    const read_more_events = vi.fn(({ from }) => ok([event(from, padding)]));
    const { bus, get } = await start({ read_events, read_more_events, list_halts: () => ok([]) });
    const stop = vi.fn(async () => {});
    const listen = vi.spyOn(bus, 'listen').mockReturnValue({ stop });
    const client = new AbortController();

    const response = await get(path, client.signal);
    for (let reads = -1; reads !== read_more_events.mock.calls.length;) {
      reads = read_more_events.mock.calls.length;
      await get('/api/halts');
    }

    expect(response.status).toBe(200);
    expect(read_more_events.mock.calls.length).toBeLessThan(pages / 2);
    expect(listen).toHaveBeenCalledWith(TOPICS.progress(RUN), expect.any(Function));
    client.abort();
    await vi.waitFor(() => expect(stop).toHaveBeenCalledTimes(listen.mock.calls.length), PATIENT);
  });
});

it('gives a trajectory the summary of its last event, while the run grows between pages', async () => {
  const { get } = await start({
    read_events: () => page(0, 2, 'running'),
    read_more_events: ({ from, limit }) =>
      ok(
        [1, 2, 3, 4]
          .slice(from - 1)
          .slice(0, limit)
          .map((seq) => event(seq)),
      ),
  });

  const trajectory = await (await get(`/api/agent-runs/${RUN}`)).json();

  expect(trajectory).toMatchObject({ status: 'running', events: [{ seq: 0 }, { seq: 1 }, { seq: 2 }] });
});

it('asks a client to come back when the ledger is overloaded', async () => {
  const { submit } = await start({
    submit: () => ({ ok: false, refusal: refuse('overloaded', 'Too busy.') }),
  });

  const response = await submit();

  expect(response.headers.get('retry-after')).toBe('1');
  expect(await response.json()).toEqual({
    type: 'about:blank',
    title: 'Too Many Requests',
    status: 429,
    detail: 'Too busy.',
  });
});

it('logs an unexpected failure, and tells the client nothing of it', async () => {
  const { submit, logger } = await start({ submit: () => ok('nonsense') });

  expect(await (await submit()).json()).toMatchObject({
    status: 500,
    detail: 'The gateway failed unexpectedly; its log has the cause.',
  });
  expect(logger.error).toHaveBeenCalledOnce();
});
