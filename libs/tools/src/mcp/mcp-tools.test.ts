import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { toolOutcome } from '@belay/contracts';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { until } from '../../../../test/support/belay.ts';
import { startMcpServer } from '../../../../test/support/mcp-http-server.ts';
import { hasEnded, MCP_SERVER, notesIn, stdioServer } from '../../../../test/support/mcp-server.mjs';
import { gate } from '../../../../test/support/scripted.ts';
import { bytes, text } from '../../../../test/support/tool-server.ts';
import { createTools } from '../index.ts';
import { invocation, spec } from '../testing/fixtures.ts';

const REVISIONS = [
  ['newest', '2026-07-28'],
  ['older', 'older'],
];

function open(server, environment = {}) {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), 'belay-mcp-')));
  const tools = createTools({ environment, definitionsDir: dir, importModule: async () => ({}) });
  onTestFinished(() => tools.close().finally(() => rmSync(dir, { recursive: true })));
  const tool = spec({ kind: 'mcp', server, tool: 'search' });
  const call = async (args = {}, signal?, input = {}): Promise<any> =>
    toolOutcome.parse(await tools.perform({ ...tool, input }, invocation(args, signal)));
  return { dir, tools, call, noted: () => notesIn(join(dir, 'notes')) };
}

async function overHttp(revision = 'newest', headers = {}, environment = {}) {
  const server = await startMcpServer(revision);
  return { server, ...open({ url: server.url, headers }, environment) };
}

const overStdio = (mode = 'newest', env = {}, environment = {}) =>
  open(stdioServer(mode, { NOTES: 'notes', ...env }), environment);
const said = (words) => ({ type: 'text', text: words });
const events = (notes) => notes.map(({ event }) => event);

describe('an answer', () => {
  const image = { type: 'image', data: 'AAAA', mimeType: 'image/png' };

  it.each([
    [{ content: [said('{"n":1}')], structuredContent: { n: 1 } }, { n: 1 }],
    [{ content: [said('0')], structuredContent: 0 }, 0],
    [{ content: [said('one'), said('two')] }, 'one\ntwo'],
    [{ content: [] }, ''],
  ])('%j gives the result %j', async (result, expected) => {
    expect(await (await overHttp()).call({ result })).toEqual({ status: 'ok', result: expected });
  });

  it('gives the data of its images and files as attachments, and a note for data that has no type', async () => {
    const resource = { uri: 'file:///a.pdf', mimeType: 'application/pdf' };
    const file = { type: 'resource', resource: { ...resource, blob: 'BBBB' } };
    const result = { content: [said('one'), image, file, { ...image, mimeType: 'picture' }] };
    expect(await (await overHttp()).call({ result })).toEqual({
      status: 'ok',
      result: [
        said('one'),
        { type: 'image', mimeType: 'image/png', attachment: 0 },
        { type: 'resource', resource, attachment: 1 },
        said('[3 bytes of binary data (picture), not shown]'),
      ],
      attachments: [
        { mediaType: 'image/png', data: 'AAAA' },
        { mediaType: 'application/pdf', data: 'BBBB' },
      ],
    });
  });

  it('keeps an image beside structured content', async () => {
    const outcome = await (
      await overHttp()
    ).call({ result: { content: [image], structuredContent: { n: 1 } } });
    expect(outcome).toEqual({
      status: 'ok',
      result: { n: 1 },
      attachments: [{ mediaType: 'image/png', data: 'AAAA' }],
    });
  });

  it('with isError may have acted, and is in the words of the server', async () => {
    const result = { isError: true, content: [said('No such file.')], structuredContent: { n: 1 } };
    const outcome = await (await overHttp()).call({ result });
    expect(outcome).toEqual({ status: 'unknown', error: 'No such file.', result: { n: 1 } });
  });

  it('that asks for input is not followed by another call', async () => {
    const { server, call } = await overHttp();
    const outcome = await call({ result: { resultType: 'input_required', requestState: 'again' } });
    expect(outcome).toMatchObject({ status: 'unknown', error: expect.stringContaining('more input') });
    expect(server.notes).toHaveLength(1);
  });

  it('holds no secret', async () => {
    const { server, call } = await overHttp(
      'newest',
      { 'x-tenant-key': '${TENANT}' },
      { TENANT: 'tenant-1234' },
    );
    const result = { content: [said('for tenant-1234')] };
    expect((await call({ result })).result).toBe('for [redacted]');
    expect((await call({ result: { ...result, isError: true } })).error).toBe('for [redacted]');
    expect(server.headers.at(-1)['x-tenant-key']).toBe('tenant-1234');
  });
});

describe.each(REVISIONS)('an HTTP server on the %s revision', (mode, revision) => {
  it('is spoken to on that revision', async () => {
    expect((await (await overHttp(mode)).call()).result).toMatchObject({ name: 'search', revision });
  });

  it.each([
    [-32602, 'failed'],
    [-32601, 'failed'],
    [-32603, 'unknown'],
  ])('that gives the error %d leaves the call %s', async (code, status) => {
    const { server, call } = await overHttp(mode);
    expect(await call({ code })).toMatchObject({ status, error: expect.stringContaining('It went wrong.') });
    expect(server.notes).toHaveLength(1);
  });

  it('hears of a cancellation, and no socket stays open', async () => {
    const { server, call } = await overHttp(mode);
    const controller = new AbortController();
    const outcome = call({ hang: true }, controller.signal);
    await until(() => server.notes.length === 1);
    controller.abort(new Error('It timed out.'));
    expect(await outcome).toEqual({ status: 'unknown', error: 'pay was interrupted: It timed out.' });
    await until(() => server.notes.length === 2 && server.unfinished.size === 0);
    expect(events(server.notes)).toEqual(['called', 'cancelled']);
  });

  it('that drops a call leaves it unknown, and does not get it again', async () => {
    const { server, call } = await overHttp(mode);
    const outcome = call({ hang: true });
    await until(() => server.notes.length === 1);
    server.dropConnections();
    expect((await outcome).status).toBe('unknown');
    expect(server.notes.filter(({ event }) => event === 'called')).toHaveLength(1);
  });
});

describe('an HTTP server', () => {
  it('that forgot the session gets the call once, in a new one', async () => {
    const { server, tools, call } = await overHttp('older');
    await Promise.all([call(), call()]);
    expect(server.sessions.size).toBe(1);
    server.sessions.clear();
    const outcomes = await Promise.all([call(), call()]);
    expect(outcomes.map(({ status }) => status)).toEqual(['ok', 'ok']);
    expect(server.notes).toHaveLength(4);
    expect(server.sessions.size).toBe(1);
    await tools.close();
    await until(() => server.sessions.size === 0);
  });

  it.each([
    [401, { status: 'failed', transient: false }],
    [429, { status: 'failed', transient: true }],
    [502, { status: 'unknown' }],
  ])('that answers a call with %d gives %j', async (status, outcome) => {
    const { server, call } = await overHttp();
    await call();
    server.overrides.push(text('Not now.', status));
    expect(await call()).toMatchObject({ ...outcome, error: expect.stringContaining(`${status}: Not now.`) });
    expect(server.notes).toHaveLength(1);
  });

  it('that is gone fails a call surely, whether or not it was connected', async () => {
    const { server, call } = await overHttp();
    await call();
    const unsent = { status: 'failed', transient: true, error: expect.stringContaining('ECONNREFUSED') };
    await server.close();
    // A call on a kept socket that is just closing is rightly unknown.
    let outcome = await call();
    while (outcome.status === 'unknown') outcome = await call();
    expect(outcome).toMatchObject(unsent);
    expect(await call()).toMatchObject(unsent);
  });

  it('that refuses the first contact is asked again at the next call', async () => {
    const { server, call } = await overHttp();
    server.overrides.push(bytes('', 401));
    expect(await call()).toMatchObject({ status: 'failed', transient: false });
    expect((await call()).status).toBe('ok');
  });

  it('gets the arguments that its pinned schema wants as headers', async () => {
    const { server, call } = await overHttp();
    await call({ region: 'eu' }, undefined, {
      properties: { region: { type: 'string', 'x-mcp-header': 'Region' } },
    });
    expect(server.headers.at(-1)['mcp-param-region']).toBe('eu');
  });

  it('may take longer than a minute', async () => {
    const { server, call } = await overHttp();
    await call();
    const held = gate<any>();
    server.overrides.push(held.open);
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'], shouldAdvanceTime: true });
    onTestFinished(() => void vi.useRealTimers());
    const outcome = call();
    const response = await held.opened;
    await vi.advanceTimersByTimeAsync(600_000);
    text('At last.', 401)(response);
    expect((await outcome).error).toContain('At last.');
  });
});

describe('a stdio server', () => {
  it.each([...REVISIONS, ['strict', 'older']])(
    'of the kind %s is spoken to as %s',
    async (mode, revision) => {
      const { call, noted } = overStdio(mode);
      const outcomes = await Promise.all([call(), call()]);
      expect(outcomes[0].result.revision).toBe(revision);
      expect(outcomes[1].result.pid).toBe(outcomes[0].result.pid);

      const controller = new AbortController();
      const outcome = call({ hang: true }, controller.signal);
      await until(() => noted().length === 3);
      controller.abort(new Error('The run was cancelled.'));
      expect((await outcome).status).toBe('unknown');
      await until(() => events(noted()).includes('cancelled'));
    },
  );

  it('runs in the definitions folder, with only the variables named for it', async () => {
    const environment = { PATH: '/bin', HOME: '/home/a', OTHER: 'other', UPSTREAM: 'hunter2-hunter2' };
    const { dir, call } = overStdio(
      'newest',
      { API_TOKEN: '${UPSTREAM}', LEVEL: '${NONE:-verbose}' },
      environment,
    );
    const { cwd, env } = (await call()).result;
    expect(cwd).toBe(dir);
    expect(env).toEqual({ PATH: '/bin', NOTES: 'notes', API_TOKEN: '[redacted]', LEVEL: 'verbose' });
  });

  it('is started again after a kill, and only the call under way is unknown', async () => {
    const { call, noted } = overStdio();
    const outcome = call({ hang: true });
    process.kill((await until(() => noted()[0])).pid, 'SIGKILL');
    expect(await outcome).toMatchObject({ status: 'unknown', error: expect.stringContaining('SIGKILL') });

    const { pid } = (await call()).result;
    process.kill(pid, 'SIGKILL');
    await until(() => hasEnded(pid));
    expect((await call()).result.pid).not.toBe(pid);
    expect(noted().map(({ args }) => args)).toEqual([{ hang: true }, {}, {}]);
  });

  it('that takes no more input is replaced, and the call is sent again', async () => {
    const { call, noted } = overStdio();
    const { pid } = (await call({ deaf: true })).result;
    expect((await call()).result.pid).not.toBe(pid);
    expect(noted()).toHaveLength(2);
    await until(() => hasEnded(pid));
  });

  it('ends with its executor, even behind a wrapper and against its will', async () => {
    const args = ['-c', '"$0" "$1" stubborn; exit', process.execPath, MCP_SERVER];
    const { tools, call } = open({ command: 'sh', args, env: {} });
    const { pid } = (await call()).result;
    await tools.close();
    await until(() => hasEnded(pid));
    expect(await call()).toMatchObject({ status: 'failed', error: expect.stringContaining('stopping') });
  });

  it.each([
    [{ command: 'no-such-program' }, 'spawn no-such-program ENOENT'],
    [{ command: '${UNSET}' }, 'needs the environment variable UNSET'],
    [
      { command: 'sh', args: ['-c', 'echo "bad key $KEY" >&2; exit 3'], env: { KEY: 'hunter2-hunter2' } },
      'exited with code 3, and last wrote: bad key [redacted]',
    ],
  ])('that does not start, %j, is a sure failure', async (server, error) => {
    const outcome = await open({ args: [], env: {}, ...server }).call();
    expect(outcome).toMatchObject({ status: 'failed', error: expect.stringContaining(error) });
  });
});
