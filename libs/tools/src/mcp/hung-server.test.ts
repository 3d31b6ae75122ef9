import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { until } from '../../../../test/support/belay.ts';
import { startMcpServer } from '../../../../test/support/mcp-http-server.ts';
import { hasEnded, notesIn, stdioServer } from '../../../../test/support/mcp-server.mjs';
import { createTools } from '../index.ts';
import { invocation, spec } from '../testing/fixtures.ts';

function open(onTestFinished, server, notes?) {
  const dir = mkdtempSync(join(tmpdir(), 'belay-mcp-'));
  const tools = createTools({ environment: {}, definitionsDir: dir, importModule: async () => ({}) });
  onTestFinished(() => tools.close().finally(() => rmSync(dir, { recursive: true })));
  const tool = { ...spec({ kind: 'mcp', server, tool: 'search' }), effect: 'read' };
  const call = (args = {}, signal = AbortSignal.timeout(PATIENCE), callId = 'call'): Promise<any> =>
    tools.perform(tool, { ...invocation(args, signal), callId });
  const calls = () => (notes ?? notesIn(join(dir, 'notes'))).filter(({ event }) => event === 'called').length;

  /** Resolves once the server has the call, with a function that ends its wait. */
  async function begin(args, callId?) {
    const [controller, before] = [new AbortController(), calls()];
    const outcome = call(args, controller.signal, callId);
    await until(() => calls() > before);
    return () => (controller.abort(new Error('It timed out.')), outcome);
  }
  const timeOut = async (args, callId?) => (await begin(args, callId))();
  return { call, begin, timeOut, pid: async () => (await call()).result?.pid };
}

const PATIENCE = 30_000;
const stdio = (mode) => stdioServer(mode, { NOTES: 'notes' });

describe.concurrent.each(['newest', 'older'])('a stdio server on the %s revision', (mode) => {
  it('that hangs is replaced before the next call, and ended after those in flight', async ({
    onTestFinished,
  }) => {
    const { begin, timeOut, pid } = open(onTestFinished, stdio(mode));
    const hung = await pid();
    const endOther = await begin({ hang: true });
    expect(await timeOut({ freeze: true })).toMatchObject({ status: 'unknown' });

    const next = await pid();
    expect(next).toBeTypeOf('number');
    expect(next).not.toBe(hung);
    expect(hasEnded(hung)).toBe(false);
    expect((await endOther()).error).toContain('It timed out.');
    await until(() => hasEnded(hung));
  });

  it('that is slow at one call is kept, however often that is tried', async ({ onTestFinished }) => {
    const { timeOut, pid } = open(onTestFinished, stdio(mode));
    const first = await pid();
    for (let tries = 0; tries < 4; tries++) await timeOut({ hang: true });
    expect(await pid()).toBe(first);
  });
});

it('a server that still answers pings is replaced when three calls in a row get no answer', async ({
  onTestFinished,
}) => {
  const { timeOut, pid } = open(onTestFinished, stdio('older'));
  const first = await pid();
  for (const callId of ['a', 'b']) await timeOut({ hang: true }, callId);
  expect(await pid()).toBe(first);
  for (const callId of ['c', 'd', 'e']) await timeOut({ hang: true }, callId);
  expect(await pid()).not.toBe(first);
});

it('an HTTP session that hangs is replaced', async ({ onTestFinished }) => {
  const server = await startMcpServer('older');
  const { call, timeOut } = open(onTestFinished, { url: server.url, headers: {} }, server.notes);
  await call();
  const [[id, session]] = server.sessions;
  const handle = session.handleRequest.bind(session);
  session.handleRequest = (...exchange) => ((session.handleRequest = () => {}), handle(...exchange));
  await timeOut({ hang: true });

  expect(await call()).toMatchObject({ status: 'ok' });
  expect([...server.sessions.keys()].filter((other) => other !== id)).toHaveLength(1);
});
