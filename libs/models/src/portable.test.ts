import { describe, expect, test } from 'vitest';
import { json } from '../../../test/support/tool-server.ts';
import { replyAt, serveRaw } from './testing/endpoints.ts';

const APIS = ['chat', 'responses', 'anthropic'];
const text = { type: 'string' };
const object = (properties, required?) => ({ type: 'object', properties, ...(required && { required }) });

async function sentFor(api, prompt) {
  const { ask, sent } = await serveRaw(({ path }) => json(replyAt(path)));
  await ask({ api, stream: false }, prompt);
  return sent();
}

async function offered(input, api = 'chat') {
  const written = structuredClone(input);
  const [tool] = (await sentFor(api, { tools: [{ name: 'look', description: '', input }] })).tools;
  expect(input).toEqual(written);
  return tool.function?.parameters ?? tool.parameters ?? tool.input_schema;
}

describe.each(APIS)('on the API %s', (api) => {
  test('an object has properties, and an array has items', async () => {
    expect(await offered({ type: 'object' }, api)).toEqual(object({}));
    expect(await offered(object({ items: { anyOf: [{ type: ['array', 'null'] }] } }), api)).toEqual(
      object({ items: { anyOf: [{ type: ['array', 'null'], items: {} }] } }),
    );
  });

  test('a choice at the root becomes one object, which describes the choice', async () => {
    const anyOf = [
      object({ by: { const: 'id' }, shop: text, id: text }, ['by', 'id']),
      object({ by: { const: 'mail' }, shop: text, mail: text }, ['by', 'mail']),
    ];
    expect(await offered({ anyOf }, api)).toEqual({
      ...object({ by: { anyOf: [{ const: 'id' }, { const: 'mail' }] }, shop: text, id: text, mail: text }, [
        'by',
      ]),
      description: expect.stringContaining(JSON.stringify({ anyOf })),
    });
  });

  test('roles alternate, and no word is lost', async () => {
    const user = (words) => ({ role: 'user', text: words });
    const said = (words, calls = []) => ({ role: 'assistant', model: 'test-model', text: words, calls });
    const messages = [
      user('context'),
      user('intent'),
      said(' '),
      user('go on'),
      said('', [{ callId: 'c', tool: 'look', args: {} }]),
      { role: 'tool', callId: 'c', tool: 'look', ok: true, text: 'found' },
      user('check failed'),
      user('next turn'),
    ];

    const body = await sentFor(api, { messages });

    const turns = body.messages ?? body.input;
    const roles = {
      chat: 'user assistant tool assistant user',
      responses: 'user function_call function_call_output assistant user',
      anthropic: 'user assistant user assistant user',
    };
    expect(turns.map(({ role, type }) => role ?? type).join(' ')).toBe(roles[api]);
    expect([turns[0], turns[4]].map(({ content }) => content[0].text ?? content)).toEqual([
      'context\n\nintent\n\ngo on',
      'check failed\n\nnext turn',
    ]);
  });
});

test.each([
  ['no type', {}, object({})],
  [
    'a reference at the root, even to itself',
    { $ref: '#/$defs/a', $defs: { a: { ...object({ id: text }, ['id']), $ref: '#/$defs/a' } } },
    expect.objectContaining(object({ id: text }, ['id'])),
  ],
  [
    'parts that must all hold',
    { allOf: [object({ a: text }, ['a']), object({ b: text }, ['b'])] },
    { ...object({ a: text, b: text }, ['a', 'b']), description: expect.any(String) },
  ],
  [
    'the tuple and the bound of an older draft',
    object({
      at: { type: 'array', items: [{ minimum: 0, exclusiveMinimum: true }], additionalItems: false },
    }),
    object({ at: { type: 'array', prefixItems: [{ minimum: 0, exclusiveMinimum: 0 }], items: {} } }),
  ],
])('a schema with %s is rewritten', async (_what, input, wanted) => {
  expect(await offered(input)).toEqual(wanted);
});

test('a reference into a branch still leads there', async () => {
  const schema = await offered({
    oneOf: [object({ a: text }), object({ b: { $ref: '#/oneOf/0/properties/a' } })],
  });
  const keys = schema.properties.b.$ref.split('/').slice(1);
  expect(keys.reduce((part, key) => part[key], schema)).toEqual(text);
  expect(schema.oneOf).toBeUndefined();
});
