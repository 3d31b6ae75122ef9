import { describe, expect, it } from 'vitest';
import { load, problemsOf } from './testing/temp-folder.ts';

const TOOLS = `
- { name: get_member, effect: read, http: { url: "http://a.test" }, input: { type: object, required: [id], properties: { id: { type: string } } } }
- { name: pay, http: { url: "http://a.test" }, input: { type: object, properties: { value: { type: number } } } }
- { name: pay_fast, fallback: pay, http: { url: "http://a.test" } }
`;

/** Each case has one mistake, and must give one problem. */
async function only(files) {
  const problems = await problemsOf({ 'tools/known.yaml': TOOLS, ...files });
  expect(problems).toHaveLength(1);
  return problems[0];
}

describe('one pass', () => {
  it('finds every mistake, each with its file, line, field and fix', async () => {
    const { bundle } = await load({ 'agents/a.yaml': 'name: 1' });
    expect(bundle).toBeUndefined();
    expect(
      await problemsOf({
        'belay.yaml': 'models:\n  default:\n    modle: gpt-4o\nbudgets:\n  coupons: { limit: 5, per: days }',
        'tools/known.yaml': TOOLS,
        'agents/a.yaml': `name: a
instructons: Be kind.
tools:
  - get_membr
  - name: pay
    authority: automatic
    spend:
      - 7
      - { budget: coupon, amount: 1 }
      - { budget: coupons }
`,
      }),
    ).toEqual([
      'agents/a.yaml:2:1: error: instructons: Unknown field "instructons". Did you mean "instructions"?',
      'agents/a.yaml:4:5: error: tools[0]: There is no tool named "get_membr". Did you mean "get_member"?',
      'agents/a.yaml:6:5: error: tools[1].authority: "automatic" is not allowed here. Use one of: auto, confirm, review, forbidden.',
      'agents/a.yaml:8:9: error: tools[1].spend[0]: Expected a mapping, but found a number.',
      'agents/a.yaml:9:11: error: tools[1].spend[1].budget: There is no budget named "coupon". Did you mean "coupons"?',
      'agents/a.yaml:10:9: error: tools[1].spend[2].amount: "amount" is missing. Add it. A number, or CEL that gives one.',
      'belay.yaml:3:5: error: models.default.modle: Unknown field "modle". Did you mean "model"?',
      'belay.yaml:5:24: error: budgets.coupons.per: "days" is not allowed here. Did you mean "day"?',
    ]);
  });

  it.each([
    ['a file that does not parse', 'name: t\nhttp: {'],
    ['a misspelt effect', 'name: t\nefect: read\nhttp: { url: "http://a.test" }'],
    ['a misspelt name key', 'nmae: t\neffect: read\nhttp: { url: "http://a.test" }'],
    ['a list under a heading', 'tools:\n  - name: t'],
    ['an MCP server that says nothing of where it is', 'name: t\nmcp: {}'],
  ])('does not blame the users of a tool with %s', async (_title, tool) => {
    const agent =
      'name: a\ntools: [t, { name: pay, lookup: [{ name: x, tool: t }], spend: [{ budget: coupons, amount: lookup.x }] }]';
    expect(await only({ 'tools/t.yaml': tool, 'agents/a.yaml': agent })).toMatch(/^tools\/t.yaml/);
  });

  it('still finds a wrong name beside a broken file', async () => {
    const problems = await problemsOf({
      'tools/t.yaml': 'name: t\nhttp: {',
      'agents/a.yaml': 'name: a\ntools: [t, gone]',
    });
    expect(problems).toEqual([
      expect.stringContaining('no tool named "gone"'),
      expect.stringContaining('tools/t.yaml'),
    ]);
  });

  it('names both files of a duplicate', async () => {
    expect(await only({ 'agents/b.yml': '\nname: a' })).toContain('agents/a.yaml:1 and agents/b.yml:2');
    expect(await only({ 'tools/z.json': '{"name": "pay", "http": {"url": "http://a.test"}}' })).toContain(
      'tools/known.yaml:3 and tools/z.json:1',
    );
  });
});

describe('an agent', () => {
  it.each([
    ['model: defualt', 'model: There is no model named "defualt". Did you mean "default"?'],
    ['model: { budget: rent }', 'There is no budget named "rent". Use one of: coupons.'],
    ['model: 3', 'Expected text or a mapping, but found a number'],
    ['timezone: Paris', 'Did you mean "Europe/Paris"?'],
    ['timezone: "+01:00"', 'There is no time zone'],
    ['autonomy:', 'This has no value'],
    ['loop: { timeout: 15 }', 'loop.timeout: Expected a duration such as 30s'],
    ['loop: { timeout: 0s }', 'above zero'],
    ['loop: { max_steps: 3 }', 'Did you mean "maxSteps"?'],
    ['loop: { maxSteps: 0 }', 'at least 1'],
    ['tools: pay', 'Expected a list, but found text'],
    ['tools: [pay, pay]', 'The tool "pay" appears twice'],
    ['tools: [pay_fast]', 'falls back to pay, which this agent does not list. Add pay to tools'],
    ['tools: [{ name: pay, bind: { valeu: input.v } }]', 'no argument "valeu". Did you mean "value"?'],
    ['tools: [{ name: pay, bind: { value: args.value } }]', 'error: tools[0].bind.value:'],
    [
      'tools: [{ name: pay, rules: [{ when: "args.value >", then: review }] }]',
      'error: tools[0].rules[0].when:',
    ],
    ['tools: [{ name: pay, rules: [{ when: 1 + 1, then: review }] }]', 'error: tools[0].rules[0].when:'],
    ['tools: [{ name: pay, rules: [{ when: true, then: auto }] }]', 'Use one of: review, confirm, forbidden'],
    ['tools: [{ name: pay, rules: [{ when: lookup.m.ok, then: review }] }]', 'no lookup named "m"'],
    [
      'tools: [{ name: pay, rules: [{ when: args.vaule > 1, then: review }] }]',
      'warning: tools[0].rules[0].when',
    ],
    ['tools: [{ name: pay, spend: [{ budget: coupons, amount: -1 }] }]', 'at least 0'],
    ['tools: [{ name: pay, lookup: [{ name: m, tool: pay }] }]', 'Only a read tool'],
    ['tools: [{ name: pay, lookup: [{ name: m, tool: get_member }] }]', 'requires id'],
    [
      'tools: [{ name: pay, lookup: [{ name: m, tool: get_member, args: { id: 1 } }] }]',
      'do not fit the input',
    ],
    [
      'tools: [{ name: pay, lookup: [{ name: m, tool: get_member, args: { id: "{{ x }}" } }] }]',
      'lookup[0].args.id:',
    ],
  ])('%s', async (line, expected) => {
    const problem = await only({ 'agents/a.yaml': `name: a\n${line}` });
    expect(problem).toMatch(/^agents\/a.yaml:2:/);
    expect(problem).toContain(expected);
  });
});

describe('a tool', () => {
  const input = { type: 'object', required: ['id'], properties: { id: {}, page: {} } };
  const at = (url, headers?) => ({ http: { url, headers } });
  it.each([
    [{ ref: 'input.id' }, 'ref: Unknown variable input'],
    [{ http: undefined, input: undefined, mcp: {} }, 'An MCP server needs one of: command, url'],
    [{ command: { argv: ['ls'] } }, 'cannot have both http and command'],
    [{ http: undefined }, 'needs one of: http, command, mcp, agent'],
    [{ name: 'a b' }, 'name: Expected 1 to 128'],
    [{ pool: 'a.b' }, 'pool: Expected 1 to 128'],
    [{ timeout: '30d' }, 'at most 24h'],
    [{ input: { type: 'objct' } }, 'not a usable JSON Schema'],
    [{ input: { type: 'object', properties: { a: { $ref: '#/$defs/gone' } } } }, 'not a usable JSON Schema'],
    [{ input: { type: 'object', properties: { a: { pattern: '(' } } } }, 'not a usable JSON Schema'],
    [{ input: { name: { type: 'string' } } }, 'must describe an object'],
    [{ fallback: 't' }, 'circle: t -> t'],
    [{ fallback: 'pya' }, 'Did you mean "pay"?'],
    [{ failedWhen: 'lookup.x' }, 'error: failedWhen:'],
    [{ reconcile: { tool: 'pay', happened: true } }, 'reconcile.tool: Only a read tool'],
    [{ http: { url: 'http://a.test', method: 'get' } }, 'Did you mean "GET"?'],
    [at('http://a.test/{ID}'), 'no argument "ID". Did you mean "id"?'],
    [at('http://a.test/{page}'), 'warning: http.url: The URL needs "page"'],
    [at('http://a.test/{{ args.id }}'), 'braces only enclose'],
    [at('${BASE:x}/a'), 'malformed variable'],
    ...[
      '{id}',
      '{id}://a.test',
      'http://{id}.test/',
      'http://a.test:{id}/',
      'http:///{id}',
      '${BASE}{id}',
    ].map((url) => [at(url), 'cannot fill the scheme, host or port']),
    ...['a.test/x', 'ftp://a.test', 'http://', 'ftp://${HOST}/x'].map((url) => [
      at(url),
      'not an http or https URL',
    ]),
    [at('${BASE:-a.test}/x'), 'warning: http.url: With its variables filled in'],
    [at('http://a.test', { 'x y': 'z' }), 'not a legal header name'],
    [at('http://a.test', { x: 'a\nb' }), 'cannot hold line breaks'],
    [at('http://a.test', { x: 'a', X: 'b' }), 'appears twice'],
  ])('%j', async (fields, expected) => {
    const tool = JSON.stringify({ name: 't', input, ...at('http://a.test'), ...fields });
    const problems = await problemsOf(
      { 'tools/known.yaml': TOOLS, 'tools/t.json': tool },
      { BASE: undefined },
    );
    expect(problems.filter((line) => !line.includes('is not set'))).toEqual([
      expect.stringContaining(expected),
    ]);
  });

  it('reports a longer cycle of fallbacks once', async () => {
    const tools = ['ab', 'bc', 'cb'].map(([name, fallback]) => ({ name, fallback, ...at('http://a.test') }));
    expect(await only({ 'tools/t.json': JSON.stringify(tools) })).toContain('circle: b -> c -> b');
  });
});

describe('belay.yaml', () => {
  it.each([
    ['{ model: m, api: responses, params: { store: true } }', 'Belay sets "store"'],
    ['{ model: m, contextWindow: 0 }', 'contextWindow: Expected a number of at least 1'],
    ['{}', 'The model has no name'],
    ['{ standIn: gone.ts }', 'There is no file gone.ts'],
    ['{ standIn: ../s.ts }', 'outside the definitions folder'],
    ['{ model: m, params: { stream: false } }', 'Belay sets "stream"'],
    ['{ model: m, price: { input: 1 } }', '"output" is missing'],
  ])('model %s', async (model, expected) => {
    expect(await only({ 'belay.yaml': `models: { default: ${model} }` })).toContain(expected);
  });

  it.each(['-1', '"1,000"', '0.12345678901234567', '.inf'])('refuses the limit %s', async (limit) => {
    const settings = `models: { default: { model: m } }\nbudgets: { b: { limit: ${limit}, per: day } }`;
    expect(await only({ 'belay.yaml': settings })).toContain('error: budgets.b.limit');
  });

  it.each(['loop: { maxUsd: 1 }', 'model: { budget: b }'])('needs a price for %s', async (line) => {
    const severities = async (model, environment?) => {
      const settings = `models: { default: ${model} }\nbudgets: { b: { limit: 1, per: day } }`;
      const { problems } = await load(
        { 'belay.yaml': settings, 'agents/a.yaml': `name: a\n${line}` },
        environment,
      );
      return problems.filter(({ file }) => file === 'agents/a.yaml').map(({ severity }) => severity);
    };
    expect(await severities('{ model: gpt-4o }')).toEqual([]);
    expect(await severities('{ model: home-made, price: { input: 0, output: 0 } }')).toEqual([]);
    expect(await severities('{ model: "${M}" }', { M: 'home-made' })).toEqual(['error']);
    expect(await severities('{ model: "${M}" }')).toEqual(['warning']);
  });
});
