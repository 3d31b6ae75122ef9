import { expect, it } from 'vitest';
import { proxyFor } from './proxies.ts';

const viaOf = (url, environment) => proxyFor(new URL(url), environment)?.host;

it.each([
  ['http://a.test', { HTTP_PROXY: 'http://plain:1', HTTPS_PROXY: 'http://secure:2' }, 'plain:1'],
  ['https://a.test', { HTTP_PROXY: 'http://plain:1', HTTPS_PROXY: 'http://secure:2' }, 'secure:2'],
  ['https://a.test', { https_proxy: 'lower:1', HTTPS_PROXY: 'upper:2' }, 'lower:1'],
  ['https://a.test', { https_proxy: '', HTTPS_PROXY: 'upper:2' }, 'upper:2'],
  ['https://a.test', { HTTP_PROXY: 'plain:1' }, undefined],
  ['https://a.test', { HTTPS_PROXY: 'secure:2', no_proxy: 'a.test' }, undefined],
])('%s with %j goes through %s', (url, environment, host) => {
  expect(viaOf(url, environment)).toBe(host);
});

it.each([
  ['localhost:11434', '', true],
  ['app.localhost', '', true],
  ['127.8.9.1', '', true],
  ['[::1]:80', '', true],
  ['[::ffff:127.0.0.1]', '', true],
  ['0.0.0.0:11434', '', true],
  ['a.test', '', false],
  ['localhost.a.test', '', false],
  ['a.test', 'b.test, *', true],
  ['api.a.test', 'A.test', true],
  ['api.a.test', '.a.test', true],
  ['api.a.test.', '*.a.test', true],
  ['data.test', 'a.test', false],
  ['a.test', 'a.test:80', true],
  ['a.test:81', 'a.test:80', false],
  ['10.1.2.3', '10.0.0.0/8', true],
  ['11.1.2.3', '10.0.0.0/8,1.2.3,11.0.0.0/99', false],
  ['10.1.2.3:81', '10.1.2.3:81', true],
  ['[fd00::5]', 'fd00::/8', true],
  ['[fd00::5]', 'fd00::5', true],
  ['[fd00::5]:81', '[fd00::5]:81', true],
])('%s with NO_PROXY=%j goes direct: %s', (host, exempt, direct) => {
  expect(viaOf(`http://${host}`, { HTTP_PROXY: 'p:1', NO_PROXY: exempt })).toBe(direct ? undefined : 'p:1');
});

it('names a variable that holds no address, without its value', () => {
  expect(() => viaOf('https://a.test', { HTTPS_PROXY: 'socks4://me:secret@p:1' })).toThrow(
    /^HTTPS_PROXY is not an http:\/\/ or https:\/\/ address$/,
  );
});
