import { describe, expect, it, vi } from 'vitest';
import { errorReply } from '../../../test/support/model-server.ts';
import { resolveModel } from './index.ts';
import { configOf, failureIn, replyIn, serve } from './testing/harness.ts';

describe('credentials', () => {
  it.each([
    [undefined, undefined],
    ['${UNSET:-}', undefined],
    ['${KEY}', 'Bearer sk-configured'],
  ])('come from apiKey (%s), never from OPENAI_* variables', async (apiKey, authorization) => {
    for (const name of ['API_KEY', 'ADMIN_KEY', 'ORG_ID', 'PROJECT_ID'])
      vi.stubEnv(`OPENAI_${name}`, 'ambient');
    vi.stubEnv('OPENAI_CUSTOM_HEADERS', 'x-extra: ambient');
    const { ask } = await serve((_request, headers) => ({ text: JSON.stringify(headers) }), {
      KEY: 'sk-configured\n',
    });

    const { text } = replyIn(await ask({ apiKey }));
    expect(JSON.parse(text).authorization).toBe(authorization);
    expect(text).not.toContain('ambient');
  });

  it.each(['sk-live/"secret"+1', 'x'])('do not come back when the provider echoes %s', async (apiKey) => {
    const { ask } = await serve((_request, { authorization }) =>
      errorReply(401, `${authorization} expired, as did ${encodeURIComponent(apiKey)}`),
    );
    expect(failureIn(await ask({ apiKey })).message).toMatch(
      /: Bearer \[redacted] expired, as did \[redacted]\.$/,
    );
  });

  it('in the address are sent as Basic, and hidden too', async () => {
    const basic = `Basic ${btoa('alice:p@ssword')}`;
    const { ask, server } = await serve((_request, { authorization }) =>
      errorReply(
        authorization === basic ? 403 : 401,
        `${authorization} alice p@ssword p%40ssword query-secret`,
      ),
    );
    const baseUrl = `${server.url.replace('//', '//alice:p%40ssword@')}/?api-version=1&key=query-secret`;
    expect(failureIn(await ask({ baseUrl })).message).toBe(
      `The model test-model at ${new URL(server.url).host} answered 403: Basic${' [redacted]'.repeat(5)}.`,
    );
  });
});

describe('a setting that is missing or unusable', () => {
  it.each([
    [{ apiKey: '${KEY}' }, 'takes its apiKey from the environment variable KEY, which is not set.'],
    [{ baseUrl: '${URL}' }, 'takes its baseUrl from the environment variable URL, which is not set.'],
    [{ model: '${MODEL}' }, 'takes its model from the environment variable MODEL, which is not set.'],
    [
      { model: '${MODEL:-}' },
      'names no model: set the environment variable MODEL, or give the entry a standIn.',
    ],
    [{ model: '' }, 'names no model: set its `model`, or give the entry a standIn.'],
    [{ baseUrl: 'alice:secret@nowhere' }, 'has a baseUrl that is not an http:// or https:// address.'],
    [{ apiKey: 'two\nlines' }, 'has an apiKey with a character that an HTTP header cannot carry.'],
  ])('%j is named, and nothing is sent', async (config, words) => {
    const { ask, server } = await serve(() => ({}));
    const message = `The model entry "default" in belay.yaml ${words}`;
    expect(failureIn(await ask(config))).toEqual({ kind: 'setup', message });
    expect(server.requests).toEqual([]);
  });
});

it.each([
  [{ MODEL: 'gpt-4o' }, 'script.ts', 'gpt-4o'],
  [{ MODEL: '' }, 'script.ts', 'stand-in'],
  [{}, 'script.ts', 'stand-in'],
  [{}, undefined, 'default'],
])('resolves the model with %j and the stand-in %s to %s', (environment, standIn, name) => {
  expect(resolveModel(configOf({ model: '${MODEL}', standIn }), environment)).toBe(name);
});
