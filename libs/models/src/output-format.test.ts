import { describe, expect, test } from 'vitest';
import { json } from '../../../test/support/tool-server.ts';
import { replyAt, serveRaw } from './testing/endpoints.ts';

const properties = { n: { type: 'integer', minimum: 1 } };
const output = { type: 'object', required: ['n'], properties };
const closed = { ...output, additionalProperties: false };
const named = { name: 'output', schema: closed, strict: true };
const FORMATS = {
  chat: { type: 'json_schema', json_schema: named },
  responses: { type: 'json_schema', ...named },
  anthropic: { type: 'json_schema', schema: { ...closed, properties: { n: { type: 'integer' } } } },
};
const formatIn = (body) => body.response_format ?? body.text?.format ?? body.output_config?.format;

async function play(config, { refusal, schema = output } = {}) {
  const { ask, server } = await serveRaw(({ path, body }) =>
    refusal && formatIn(body) ? json({ error: { message: refusal[1] } }, refusal[0]) : json(replyAt(path)),
  );
  const answer = await ask({ stream: false, ...config }, {}, { output: schema });
  return { answer, formats: server.requests.map(({ body }) => formatIn(body)), server };
}

describe.each(Object.keys(FORMATS))('on the API %s', (api) => {
  test('the schema is enforced', async () => {
    const { answer, formats } = await play({ api });
    expect(formats).toEqual([FORMATS[api]]);
    expect(answer).toMatchObject({ ok: true, outputEnforced: true });
  });

  test('a server that refuses it is asked without it', async () => {
    const { answer, formats } = await play({ api }, { refusal: [400, 'Unknown field.'] });
    expect(formats).toEqual([FORMATS[api], undefined]);
    expect([answer.ok, answer.outputEnforced]).toEqual([true, undefined]);
  });
});

test.each([
  [500, 'invalid JSON schema in format', 2],
  [500, 'Overloaded.', 1],
  [401, 'Wrong key.', 1],
  [400, 'The prompt is too long.', 1],
])('after a %i, "%s", there have been %i requests', async (status, message, count) => {
  expect((await play({}, { refusal: [status, message] })).formats).toHaveLength(count);
});

test('what `params` says stands', async () => {
  const { answer, formats } = await play({ params: { response_format: { type: 'json_object' } } });
  expect([formats, answer.outputEnforced]).toEqual([[{ type: 'json_object' }], undefined]);
  const { server } = await play({ api: 'responses', params: { text: { verbosity: 'low' } } });
  expect(server.requests[0].body.text).toEqual({ verbosity: 'low', format: FORMATS.responses });
});

test.each([
  ['an optional field', { type: 'object', properties }, { additionalProperties: false }],
  ['parts that must all hold', { allOf: [output, { properties: { m: {} } }] }, {}],
  ['fields of any name', { ...output, additionalProperties: { type: 'string' } }, {}],
])('a schema with %s keeps its meaning, and is not called strict', async (_what, schema, added) => {
  const { formats } = await play({}, { schema });
  expect(formats[0].json_schema).toEqual({ name: 'output', schema: { ...schema, ...added }, strict: false });
});

test('a failure that has used tokens is charged, and is not taken for a refusal', async () => {
  const usage = { input_tokens: 1000, output_tokens: 0 };
  const { ask, server } = await serveRaw(() =>
    json({ content: [], stop_reason: 'schema_enforcement_failed', usage }),
  );
  const answer = await ask(
    { api: 'anthropic', stream: false, price: { input: 1, output: 1 } },
    {},
    { output },
  );
  expect(answer.charge.usd).toBe(server.requests.length * 0.001);
});
