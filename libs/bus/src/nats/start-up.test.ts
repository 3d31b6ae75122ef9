import { inspect } from 'node:util';
import { UserError } from '@belay/contracts';
import { expect, it } from 'vitest';
import { busForTest, eventually, recordingLogger, serverForTest } from '../testing/helpers.ts';
import { parseAddress } from './address.ts';

const LOGIN = 'authorization { user: belay, password: "s3cret@/," }';

function signedIn(url: string, credentials: string) {
  return url.replace('//', `//${credentials}@`);
}

async function refusal(url: string, options = {}) {
  const error = await busForTest(url, options).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(UserError);
  expect(inspect(error)).not.toContain('s3cret');
  return error.message;
}

it('reads servers, TLS and credentials from a URL', () => {
  expect(parseAddress('tls://u:p%40ss@a:1, tls://[::1]/')).toEqual({
    servers: ['a:1', '[::1]:4222'],
    tls: true,
    credentials: { user: 'u', pass: 'p@ss' },
  });
  expect(parseAddress('a,b:2')).toEqual({ servers: ['a:4222', 'b:2'], tls: false, credentials: {} });
});

it.each([
  '',
  'nats://',
  'http://u:s3cret@a',
  'nats://u:s3cret@a:port',
  'nats://u:s3cret%@a',
  'nats://u:12/s3cret@a',
  'nats://s3cret,s3cret@a',
  'nats://u:s3cret@a,nats://v:s3cret@b',
])('refuses the URL "%s" without quoting it', (url) => {
  expect(() => parseAddress(url)).toThrow(UserError);
  expect(() => parseAddress(url)).not.toThrow('s3cret');
});

it('signs in with a password or a token', async () => {
  const byPassword = await serverForTest({ config: LOGIN });
  const byToken = await serverForTest({ config: 'authorization { token: s3cret }' });
  expect((await busForTest(signedIn(byPassword.url, 'belay:s3cret%40%2F%2C'))).problem()).toBeUndefined();
  expect((await busForTest(signedIn(byToken.url, 's3cret'))).problem()).toBeUndefined();
});

it('names wrong or missing credentials', async () => {
  const { url } = await serverForTest({ config: LOGIN });
  expect(await refusal(signedIn(url, 'belay:s3cret'))).toContain('refused the credentials');
  expect(await refusal(url)).toContain('refused the credentials');
});

it('names a missing permission', async () => {
  const user = '{ user: belay, password: s3cret, permissions: { publish: "belay.>" } }';
  const { url } = await serverForTest({ config: `authorization { users: [${user}] }` });
  expect(await refusal(signedIn(url, 'belay:s3cret'))).toContain('does not let this user use $JS.API');
});

it('names a server without JetStream or TLS', async () => {
  expect(await refusal((await serverForTest({ jetstream: false })).url)).toContain('runs without JetStream');
  const { url } = await serverForTest();
  expect(await refusal(url.replace('nats:', 'tls:'))).toContain('does not offer TLS');
});

it('refuses replicas on a single server', async () => {
  expect(await refusal((await serverForTest()).url, { replicas: 3 })).toContain('replicas');
});

it('uses whichever of several servers is there', async () => {
  const [down, up] = [await serverForTest(), await serverForTest()];
  await down.kill();
  expect((await busForTest(`${down.url},${up.url}`)).problem()).toBeUndefined();
});

it('waits for the server, saying so, until it is there or the signal fires', async () => {
  const server = await serverForTest();
  await server.kill();
  const logger = recordingLogger();
  const controller = new AbortController();
  const patient = busForTest(signedIn(server.url, 'belay:s3cret'), { logger });
  const impatient = busForTest(server.url, { signal: controller.signal });
  const host = new URL(server.url).host;
  await eventually(() => expect(logger.lines[0]).toBe(`Waiting for NATS at ${host} (connection refused).`));

  controller.abort(new Error('told to stop'));
  await expect(impatient).rejects.toThrow('told to stop');
  await server.restart();
  expect((await patient).problem()).toBeUndefined();
});
