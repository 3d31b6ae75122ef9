import { afterEach, describe, expect, it, vi } from 'vitest';
import {
  bytes,
  json,
  startToolServer,
  text,
  type ToolHandler,
} from '../../../../test/support/tool-server.ts';
import { BelayClient } from './belay-client.ts';
import { BelayError } from './belay-error.ts';

const RUN_ID = 'a'.repeat(24);
const AT = '2030-01-01T00:00:00.000Z';
const INTENT = { definition: 'assistant', intent: 'hello' };
const SUMMARY = {
  runId: RUN_ID,
  intentId: 'one',
  definition: 'assistant',
  definitionVersion: 1,
  title: 'hello',
  requester: 'admin',
  parentRunId: null,
  forkedFrom: null,
  blockedBy: null,
  thread: null,
  metadata: {},
  status: 'running',
  waitingFor: null,
  outcome: null,
  output: null,
  unmet: [],
  fault: null,
  tokens: 0,
  usd: 0,
  startedAt: AT,
  endedAt: null,
};
const EVENTS = [
  { type: 'user_intent', intent: 'héllo', input: {} },
  { type: 'run_waiting', waitingFor: 'approval' },
  {
    type: 'run_ended',
    status: 'completed',
    outcome: 'done',
    output: null,
    unmet: [],
    fault: null,
    unknown: [],
  },
].map((body, seq) => ({
  ...body,
  v: 1,
  seq,
  at: AT,
  prev: null,
  hash: '',
  runId: RUN_ID,
  definitionVersion: 1,
}));
const FRAMES = EVENTS.map(
  (event) => `id: ${event.seq}\nevent: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`,
);

const cleanUps: (() => Promise<void>)[] = [];
afterEach(async () => {
  for (const cleanUp of cleanUps.splice(0)) await cleanUp();
});

async function serve(handler: ToolHandler) {
  const server = await startToolServer(handler);
  cleanUps.push(() => server.close());
  return { server, client: new BelayClient({ url: `${server.url}/`, key: 'secret' }) };
}

async function collect<T>(items: AsyncIterable<T>) {
  const all: T[] = [];
  for await (const item of items) all.push(item);
  return all;
}

describe('requests', () => {
  it('submits an intent with the key and the wait', async () => {
    const { server, client } = await serve(() => json(SUMMARY, 202));
    expect(await client.submit(INTENT, { wait: '5s' })).toEqual(SUMMARY);
    expect(server.requests).toMatchObject([
      {
        method: 'POST',
        path: '/api/agent-runs',
        query: { wait: '5s' },
        body: INTENT,
        headers: { authorization: 'Bearer secret' },
      },
    ]);
  });

  it('takes its address and key from the environment', async () => {
    const { server } = await serve(() => json({ halts: [] }));
    vi.stubEnv('BELAY_URL', server.url);
    vi.stubEnv('BELAY_KEY', 'from-env');
    await new BelayClient().listHalts();
    expect(server.requests[0]?.headers.authorization).toBe('Bearer from-env');
  });

  it('keeps an id in its place in the path', async () => {
    const { server, client } = await serve(() => json({ ...SUMMARY, events: [] }));
    await client.readRun('a/b?c');
    await expect(client.readRun('..')).rejects.toMatchObject({ status: 404 });
    expect(server.requests.map(({ path }) => path)).toEqual(['/api/agent-runs/a%2Fb%3Fc']);
  });

  it('waits through an approval for the end of a run', async () => {
    const ended = { ...SUMMARY, status: 'completed', outcome: 'done' };
    const { client } = await serve(({ method, path }) => {
      if (method === 'POST') return json({ ...SUMMARY, status: 'waiting' });
      return path.endsWith('/events') ? text(FRAMES.join('')) : json({ ...ended, events: EVENTS });
    });
    expect(await client.run(INTENT)).toEqual(ended);
  });
});

describe('failures', () => {
  it.each([
    [json({ title: 'Not Found', detail: 'There is no run x.' }, 404), 404, /^There is no run x\.$/],
    [text('<html>Bad Gateway</html>', 502), 502, /^The server at \S+ answered with status 502\.$/],
    [bytes('', 302, { location: '/elsewhere' }), 302, /status 302/],
    [text('<html></html>'), 200, /is not one that Belay gives: it is not JSON\.$/],
    [json({ runId: 1 }), 200, /is not one that Belay gives: runId: /],
  ])('gives a status and one sentence (%#)', async (reply, status, message) => {
    const { client } = await serve(() => reply);
    const error = await client.readRun('x').catch((thrown: unknown) => thrown);
    expect(error).toBeInstanceOf(BelayError);
    expect(error).toMatchObject({ status, message: expect.stringMatching(message) });
  });

  it('names a server that cannot be reached', async () => {
    const { server, client } = await serve(() => json({}));
    await cleanUps.pop()?.();
    await expect(client.listRuns()).rejects.toMatchObject({
      status: undefined,
      message: `Belay cannot be reached at ${server.url}: the connection was refused.`,
    });
  });

  it.each([{ url: 'localhost:1' }, { url: 'http://me:hunter2@127.0.0.1' }, { key: 'hunter2\n' }])(
    'refuses %j without repeating a secret',
    (options) => {
      expect(() => new BelayClient(options)).toThrow(BelayError);
      expect(() => new BelayClient(options)).not.toThrow('hunter2');
    },
  );
});

describe('following a run', () => {
  it('resumes after a cut, and gives each event once', async () => {
    const piece = { type: 'text', runId: RUN_ID, step: 1, attempt: 1, offset: 0, text: 'live' };
    const onText = vi.fn();
    const replies = [
      text(
        `: keep-alive\n\n${FRAMES[0]}event: text\ndata: ${JSON.stringify(piece)}\n\n${FRAMES[1]?.slice(0, 30)}`,
      ),
      json({ detail: 'Restarting.' }, 503),
      text(FRAMES.join('').replaceAll('\n', '\r\n')),
    ];
    const { server, client } = await serve(() => replies.shift()!);
    expect(await collect(client.followRun(RUN_ID, { onText }))).toEqual(EVENTS);
    expect(onText.mock.calls).toEqual([[piece]]);
    expect(server.requests.map(({ headers }) => headers['last-event-id'])).toEqual([undefined, '0', '0']);
  });

  it('passes on a type of event that a newer server has, but not a known one that is malformed', async () => {
    const withFirst = (change) => [{ ...EVENTS[0], ...change }, ...EVENTS.slice(1)];
    const served = [withFirst({ type: 'added_later' }), withFirst({ intent: 7 })];
    const { client } = await serve(() => json({ ...SUMMARY, events: served.shift() }));
    expect((await client.readRun(RUN_ID)).events[0].type).toBe('added_later');
    await expect(client.readRun(RUN_ID)).rejects.toThrow('intent');
  });

  it('ends at once when the caller has the end already', async () => {
    const { client } = await serve(() => bytes('', 204));
    expect(await collect(client.followRun(RUN_ID, { after: 2 }))).toEqual([]);
  });

  it('gives up on a stream that keeps closing', async () => {
    const { server, client } = await serve(() => text(''));
    await expect(collect(client.followRun(RUN_ID, { reconnects: 2 }))).rejects.toThrow('keeps closing');
    expect(server.requests).toHaveLength(3);
  });

  it('does not retry a refusal', async () => {
    const { server, client } = await serve(() => json({ detail: 'The key is revoked.' }, 401));
    await expect(collect(client.followRun(RUN_ID))).rejects.toMatchObject({ status: 401 });
    expect(server.requests).toHaveLength(1);
  });

  it('hangs up when the caller stops reading, or aborts', async () => {
    const { server, client } = await serve(() => (response) => response.writeHead(200).write(FRAMES[0]));
    const left = client.followRun(RUN_ID);
    await left.next();
    await left.return(undefined);

    const controller = new AbortController();
    const aborted = client.followRun(RUN_ID, { signal: controller.signal });
    await aborted.next();
    controller.abort(new Error('enough'));
    await expect(aborted.next()).rejects.toThrow('enough');
    await expect
      .poll(() => server.requests.map(({ signal }) => signal.aborted), { timeout: 30_000 })
      .toEqual([true, true]);
  });
});
