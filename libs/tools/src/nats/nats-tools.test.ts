import { connect, headers as newHeaders } from '@nats-io/transport-node';
import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from 'vitest';
import { filesUnder } from '../../../../test/support/doc-examples.ts';
import { documentedConfig, signedInAs } from '../../../../test/support/nats-permissions.ts';
import { startNats } from '../../../../test/support/nats.ts';
import { startNestOrders } from '../../../../test/support/nest-orders/service.ts';
import { invocation, openTools, spec } from '../testing/fixtures.ts';

let nats, orders;

beforeAll(async () => {
  nats = await startNats({ jetstream: false });
  orders = await startNestOrders({ servers: nats.url });
});
afterAll(async () => {
  await orders?.close();
  await nats?.stop();
});

const tool = (subject, more = {}) => spec({ kind: 'nats', subject, format: 'json', headers: {}, ...more });
const nest = (subject) => tool(subject, { format: 'nest' });
const call = (called, args = {}, url = nats.url) =>
  openTools({ BELAY_NATS_URL: url }).perform(called, invocation(args));
const failure = (words, transient = false) => ({
  status: 'failed',
  transient,
  error: expect.stringContaining(words),
});

async function listen(subject, answer, url = nats.url) {
  const connection = await connect({ servers: url });
  onTestFinished(() => connection.close());
  const heard = [];
  connection.subscribe(subject, {
    callback: (_error, message) => void (heard.push(message), answer(message)),
  });
  await connection.flush();
  return heard;
}

describe('a Nest microservice', () => {
  it('is a tool as it stands, with its injected providers', async () => {
    expect(await call(nest('orders.refund'), { amount: 5 })).toEqual({ status: 'ok', result: { refund: 1 } });
    expect(orders.refunds).toEqual([{ amount: 5, key: 'key-1' }]);
  });

  it.each([
    ['{"cmd":"list"}', ['a', 'b']],
    ['orders.forget', null],
  ])('gives all that the handler of %s emits', async (subject, result) => {
    expect(await call(nest(subject))).toEqual({ status: 'ok', result });
  });

  it.each([
    [13, { status: 'error', message: 'Internal server error' }],
    [500, { code: 'too_much' }],
  ])('may have acted before it threw, so failedWhen gets the error (%i)', async (amount, result) => {
    const outcome = await call(nest('orders.refund'), { amount });
    expect(outcome).toEqual({ status: 'unknown', error: JSON.stringify(result), result });
  });
});

describe('a plain responder', () => {
  it('gets exact numbers and headers, and echoes no secret', async () => {
    const heard = await listen('echo', (ask) =>
      ask.respond(`[${ask.string()},"${ask.headers.get('X-Api-Key')}"]`),
    );
    const echo = tool('echo', {
      url: '${OTHER}',
      headers: { 'X-Api-Key': '${WORD}', 'X-Id': '{{ args.id }}' },
    });
    const input = { type: 'object', properties: { id: { type: 'integer' } } };
    const args = { id: '1790000000000000123' };

    const tools = openTools({ OTHER: nats.url, WORD: 'open-sesame' });
    expect(await tools.perform({ ...echo, input }, invocation(args))).toEqual({
      status: 'ok',
      result: [args, '[redacted]'],
    });
    expect(heard.map((ask) => [ask.string(), ask.headers.get('X-Id')])).toEqual([
      [`{"id":${args.id}}`, args.id],
    ]);
  });

  it("may answer with an error of NATS's services API", async () => {
    const headers = newHeaders();
    headers.set('Nats-Service-Error', 'no stock');
    headers.set('Nats-Service-Error-Code', '409');
    await listen('errs', (ask) => ask.respond('', { headers }));
    expect(await call(tool('errs'))).toEqual({
      status: 'unknown',
      error: 'Error 409: no stock',
      result: { code: '409', message: 'no stock', data: '' },
    });
  });

  it("proves nothing to a tool that expects Nest's format", async () => {
    await listen('plain', (ask) => ask.respond('{"ok":true}'));
    expect(await call(nest('plain'))).toEqual({
      status: 'unknown',
      error: expect.stringContaining('format'),
    });
  });

  it('leaves the effect unknown at a time-out, and its late reply is heard', async () => {
    const [timeOut, hangUp, onLate] = [new AbortController(), new AbortController(), vi.fn()];
    const heard = await listen('slow', () => timeOut.abort(new Error('It timed out.')));
    const given = { ...invocation({}, timeOut.signal), hangUp: hangUp.signal };

    const outcome = await openTools({ BELAY_NATS_URL: nats.url }).perform(tool('slow'), given, onLate);
    expect(outcome).toMatchObject({ status: 'unknown' });
    heard[0].respond('done');
    await vi.waitFor(() => expect(onLate).toHaveBeenCalledWith({ status: 'ok', result: 'done' }), 10_000);
  });
});

describe('a request that no service got is a sure failure', () => {
  it('with no responder', async () => {
    expect(await call(tool('nobody'))).toEqual(failure('No service listens on nobody', true));
  });

  it("past the server's max_payload", async () => {
    expect(await call(tool('nobody'), { text: 'x'.repeat(2 ** 20) })).toEqual(failure('max_payload'));
  });

  it.each(['belay.intents.a', '$JS.API.INFO', '_INBOX.belay.a', 'a.>', 'a b'])(
    'on the subject %s',
    async (wanted) => {
      const heard = await listen('>', (ask) => ask.respond('{}'));
      const tools = openTools({ BELAY_NATS_URL: nats.url, SUBJECT: wanted });
      expect(await tools.perform(tool('${SUBJECT}'), invocation())).toEqual(
        failure('subject cannot be used'),
      );
      await tools.perform(tool('after'), invocation());
      expect(heard.filter(({ reply }) => reply).map(({ subject }) => subject)).toEqual(['after']);
    },
  );
});

it('a lost connection leaves a sent request unknown, fails the next for sure, and is made again', async () => {
  const own = await startNats({ jetstream: false });
  onTestFinished(() => own.stop());
  const tools = openTools({ BELAY_NATS_URL: own.url });
  await listen('fatal', () => void own.kill(), own.url);

  expect(await tools.perform(tool('fatal'), invocation())).toMatchObject({ status: 'unknown' });
  expect(await tools.perform(tool('fatal'), invocation())).toEqual(failure('could not be reached', true));
  await own.restart();
  await listen('back', (ask) => ask.respond('1'), own.url);
  expect(await tools.perform(tool('back'), invocation())).toEqual({ status: 'ok', result: 1 });
});

it('works under the documented permissions, and says what other users lack', async () => {
  const users = filesUnder('docs/guides/apis.md', 'NATS permissions for tools')['nats-users.conf'];
  const passwords = 'TOOLS_PASSWORD: "tools-secret"\nORDERS_PASSWORD: "orders-secret"\n';
  const config = passwords + documentedConfig().replace('users: [', () => `users: [\n${users}`);
  const own = await startNats({ jetstream: false, config });
  onTestFinished(() => own.stop());
  const service = await startNestOrders({ servers: own.url, user: 'orders', pass: 'orders-secret' });
  onTestFinished(() => service.close());
  const as = (user, subject) => call(nest(subject), { amount: 5 }, signedInAs(own.url, user));

  expect(await as('tools', 'orders.refund')).toEqual({ status: 'ok', result: { refund: 1 } });
  expect(await as('worker', 'orders.refund')).toEqual(failure('publish on orders.refund'));
  expect(await as('shop', 'orders.refund')).toEqual(failure('subscribe to _INBOX.belay.tools.>'));
  expect(await as('stranger', 'orders.refund')).toEqual(failure('refused the credentials'));
  expect(service.refunds).toHaveLength(1);
});
