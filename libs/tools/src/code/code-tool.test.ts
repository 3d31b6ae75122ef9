import { getEventListeners, once } from 'node:events';
import { LIMITS } from '@belay/contracts';
import { describe, expect, it, vi } from 'vitest';
import { z } from 'zod';
import { toolsExportedBy } from '../index.ts';
import { CODE_SPEC, codeTool, invocation, openTools, runCode, spec } from '../testing/fixtures.ts';

const toolError = (fields) =>
  Object.assign(new Error('no funds'), { [Symbol.for('belay.ToolError')]: true }, fields);
const sure = (text) => ({ status: 'failed', transient: false, error: expect.stringContaining(text) });

describe('toolsExportedBy', () => {
  it('finds default, named and listed tools, each once', () => {
    const [a, b, c] = ['a', 'b', 'c'].map((name) => codeTool(() => 1, z.object({}), name));
    expect(toolsExportedBy({ default: a, a, b, list: [c, 1], other: { name: 'x' }, none: null })).toEqual([
      a,
      b,
      c,
    ]);
  });
});

describe('a code tool', () => {
  it('gets parsed arguments and its context, and cannot change the originals', async () => {
    const tool = codeTool(
      (args, { signal, secret: _secret, ...context }) => {
        args.extra.changed = true;
        return { size: args.size, aborted: signal.aborted, ...context };
      },
      z.object({ size: z.number().default(3), extra: z.unknown() }),
    );
    const call = { ...invocation({ extra: {}, size: 3 }), given: { extra: {} } };
    expect(await openTools({}, { tool }).perform(CODE_SPEC, call)).toEqual({
      status: 'ok',
      result: {
        size: 3,
        aborted: false,
        runId: 'run-1',
        callId: 'call-1',
        attempt: 2,
        idempotencyKey: 'key-1',
      },
    });
    expect([call.args, call.given]).toEqual([{ extra: {}, size: 3 }, { extra: {} }]);
    expect(getEventListeners(call.signal, 'abort')).toEqual([]);
  });

  it('is not started with other arguments than those granted, and reports them without secrets', async () => {
    const execute = vi.fn((args) => args.token.length);
    const tool = codeTool(execute, z.object({ token: z.string().default('s3cret-s3cret') }));
    const tools = openTools({ BANK_TOKEN: 's3cret-s3cret' }, { tool });
    const { parsedArgs } = await tools.perform(CODE_SPEC, invocation());
    expect(parsedArgs).toEqual({ token: '[redacted]' });
    expect(execute).not.toHaveBeenCalled();
    const again = { ...invocation(parsedArgs), given: {}, parsed: true };
    expect(await tools.perform(CODE_SPEC, again)).toEqual({ status: 'ok', result: 13 });
  });

  it('gets the granted values from a schema that gives new ones each time, or else is not started', async () => {
    const run = (make, value) => {
      const tool = codeTool(({ at }) => [at.constructor.name, at], z.object({ at: z.any().default(make) }));
      return openTools({}, { tool }).perform(CODE_SPEC, {
        ...invocation({ at: value }),
        given: {},
        parsed: true,
      });
    };
    const then = '2001-01-01T00:00:00.000Z';
    expect(await run(() => new Date(), then)).toEqual({ status: 'ok', result: ['Date', then] });
    expect(await run(() => [2], [1])).toEqual({ status: 'ok', result: ['Array', [1]] });
    expect(await run(() => new Set([2]), [1])).toEqual(sure('another value each time'));
  });

  it('surely fails, unstarted, on bad arguments or a missing file or tool', async () => {
    const execute = vi.fn();
    const tools = openTools({}, { tool: codeTool(execute, z.object({ n: z.number() })) });
    expect(await tools.perform(CODE_SPEC, invocation({ n: 'a' }))).toEqual(sure('n: expected number'));
    expect(await tools.perform({ ...CODE_SPEC, name: 'other' }, invocation())).toEqual(
      sure('exports no such tool'),
    );
    expect(await tools.perform(spec({ kind: 'code', file: 'tools/gone.ts' }), invocation())).toEqual(
      sure('this executor cannot load tools/gone.ts'),
    );
    expect(execute).not.toHaveBeenCalled();
  });

  it.each([
    [toolError({}), { status: 'failed', transient: false, error: 'no funds' }],
    [toolError({ transient: true }), { status: 'failed', transient: true, error: 'no funds' }],
    [
      new Error('fetch failed', { cause: new Error('reset') }),
      { status: 'unknown', error: 'pay threw an error: fetch failed (reset)' },
    ],
    [{ code: 7 }, { status: 'unknown', error: 'pay threw an error: {"code":7}' }],
    [{ code: 7n }, { status: 'unknown', error: 'pay threw an error: an error that cannot be shown' }],
    [undefined, { status: 'unknown', error: 'pay threw an error: undefined' }],
  ])('classifies throw %#', async (error, outcome) => {
    expect(await runCode(() => Promise.reject(error))).toEqual(outcome);
  });

  it('may have acted before it asked for a missing secret', async () => {
    expect(await runCode((_args, { secret }) => secret('BANK_KEY'))).toEqual({
      status: 'unknown',
      error: 'The tool pay needs the environment variable BANK_KEY, which is not set.',
    });
  });
});

describe('the result of a code tool', () => {
  const shared = { a: 1 };
  const cycle = { map: new Map() };
  cycle.map.set('up', cycle).set('self', cycle.map);
  const deep = '['.repeat(65) + ']'.repeat(65);
  const doubling = Array.from({ length: 40 }).reduce((inner) => [inner, inner], 'a'.repeat(1000));

  it.each(
    [
      ['nothing', undefined, null],
      ['BigInts', [5n, 2n ** 64n], [5, '18446744073709551616']],
      [
        'dates and gaps',
        { at: new Date(0), gone: undefined, nan: Number.NaN },
        { at: '1970-01-01T00:00:00.000Z', nan: null },
      ],
      ['infinities', [Infinity, -Infinity], ['Infinity', '-Infinity']],
      ['collections', new Map([['a', new Set([1])]]), { a: [1] }],
      ['bytes', [Buffer.from('ab')], ['[2 bytes of binary data (Buffer), not shown]']],
      ['a shared object', [shared, shared], [{ a: 1 }, { a: 1 }]],
      ['cycles', cycle, { map: { up: '[circular]', self: '[circular]' } }],
      ['half an emoji', '\ud83d', '\ufffd'],
      ['deep nesting', JSON.parse(deep), deep],
      [
        'a failing toJSON',
        { toJSON: () => JSON.parse('{') },
        expect.stringContaining('could not be turned into JSON'),
      ],
      ['too many bytes', 'é'.repeat(LIMITS.toolResultBytes / 2), expect.stringContaining('16 MiB')],
      ['endless text', doubling, expect.stringContaining('16 MiB')],
    ].map(([title, returned, result]) => ({ title, get: () => returned, result })),
  )('is JSON for $title', async ({ get, result }) => {
    expect(await runCode(get)).toEqual({ status: 'ok', result });
  });
});

describe('aborting a code tool', () => {
  it.each(['before the call', 'while its file loads'])('%s keeps it from starting', async (when) => {
    const execute = vi.fn();
    const controller = new AbortController();
    if (when === 'before the call') controller.abort(new Error('cancelled'));
    const pending = openTools({}, { tool: codeTool(execute) }).perform(
      CODE_SPEC,
      invocation({}, controller.signal),
    );
    controller.abort(new Error('cancelled'));
    expect(await pending).toEqual({
      status: 'failed',
      transient: true,
      error: 'pay was not started: cancelled',
    });
    await new Promise(setImmediate);
    expect(execute).not.toHaveBeenCalled();
  });

  it.each([
    [
      'reports a late success, redacted',
      (secret) => secret('BANK'),
      [[{ status: 'ok', result: '[redacted]' }]],
    ],
    ['reports no late failure', () => Promise.reject(toolError({})), []],
  ])('answers at once, and %s', async (_title, finish, expected) => {
    const controller = new AbortController();
    const gate = new EventTarget();
    const tool = codeTool(async (_args, { secret }) => {
      controller.abort(new Error('timed out'));
      await once(gate, 'open');
      return finish(secret);
    });
    const onLate = vi.fn();
    const tools = openTools({ BANK: 'bank-value' }, { tool });
    expect(await tools.perform(CODE_SPEC, invocation({}, controller.signal), onLate)).toEqual({
      status: 'unknown',
      error: 'pay was interrupted: timed out',
    });
    gate.dispatchEvent(new Event('open'));
    await new Promise(setImmediate);
    expect(onLate.mock.calls).toEqual(expected);
  });
});
