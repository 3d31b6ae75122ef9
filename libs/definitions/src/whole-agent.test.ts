import { bundle as bundleSchema, named } from '@belay/contracts';
import { checkSchema, validateAgainst } from '@belay/policy';
import { describe, expect, it } from 'vitest';
import { bundleOf, load, problemsOf } from './testing/temp-folder.ts';

const SKILL =
  '---\nname: win-back\ndescription: Win a member back.\nlicense: MIT\nallowed-tools: Read\n---\n\nBe kind.\n\n---\nEnd.\n';

const PARTS = {
  'belay.yaml': `models:
  default: { model: gpt-4o, contextWindow: 16000 }
  small: { model: gpt-4o-mini }
  local: { model: home-made }
  unused: { model: other }`,
  'tools/all.yaml': `
- { name: get, effect: read, http: { url: "http://a.test" }, input: { type: object, required: [id], properties: { id: { type: string } } } }
- { name: list, effect: read, http: { url: "http://a.test" } }
- { name: pay, ref: result.id, http: { url: "http://a.test" } }
- { name: test, command: { argv: [npm, test], readOnly: true } }
- name: write
  input: { type: object, properties: { path: {}, text: {} } }
  command: { argv: [tee, "{{ args.path }}"], stdin: "{{ args.text }}", env: { LANG: "\${LANG:-C}" } }
- { name: ask, agent: writer }
`,
  'agents/writer.yaml': 'name: writer\ndescription: Writes copy.\ndriver: one_shot',
  'skills/win-back/SKILL.md': SKILL,
  'notes/tone.md': '\uFEFFBe brief.\r\n',
  'app/index.js': 'this is no tool',
};

const withAgent = (lines, files = {}) => ({ ...PARTS, 'agents/a.yaml': `name: a\n${lines}`, ...files });
const pinned = async (lines, files?) => named((await bundleOf(withAgent(lines, files))).definitions, 'a');

async function only(files) {
  const problems = await problemsOf(files);
  expect(problems).toHaveLength(1);
  return problems[0];
}

describe('the pinned form', () => {
  it('holds every field, and all that they reach', async () => {
    const { bundle, problems } = await load(
      withAgent(`
concurrency: 8
input: { type: object, properties: { id: { type: string } } }
output: { type: array }
model: { fallback: [local], routes: [{ when: context.member.vip, use: small }] }
triggers:
  - { schedule: " 0  9 * * 1-5", intent: "work {{ item.id }}", forEach: { tool: list, id: item.id } }
  - { subject: orders.*.>, intent: look, id: input.id, input: { id: "{{ input.id }}" } }
context:
  - { name: member, tool: get, args: { id: "{{ input.id }}" }, refresh: once }
  - { name: tone, file: ./notes/tone.md, optional: true, maxTokens: 50 }
skills: [win-back]
tools: [{ name: pay, ends: handoff }, write]
workflow:
  - name: plan
  - { name: act, skill: win-back, tools: [pay, remember], verify: [{ name: green, tool: test, expect: result.exitCode == 0 }] }
verify: [{ name: answered, expect: size(output) > 0, onFail: stop }]
memory: { key: input.id, ttl: 1d }
thread: { key: input.id }
workspace: { from: ./app/, writable: [src/, ./docs, src] }
`),
    );
    expect(problems).toEqual([]);
    expect(bundleSchema.parse(bundle)).toStrictEqual(bundle);
    const { models, tools, grants, approvals, loop, ...agent } = named(bundle.definitions, 'a');
    const skill = {
      name: 'win-back',
      description: 'Win a member back.',
      instructions: 'Be kind.\n\n---\nEnd.',
      files: [],
    };
    expect(agent).toStrictEqual({
      name: 'a',
      driver: 'loop',
      autonomy: 'act',
      timezone: 'UTC',
      instructions: '',
      concurrency: 8,
      input: { type: 'object', properties: { id: { type: 'string' } } },
      output: { type: 'array' },
      model: { use: 'default', fallback: ['local'], routes: [{ when: 'context.member.vip', use: 'small' }] },
      triggers: [
        {
          kind: 'schedule',
          schedule: '0 9 * * 1-5',
          intent: 'work {{ item.id }}',
          forEach: { tool: 'list', args: {}, items: 'result', id: 'item.id' },
        },
        {
          kind: 'subject',
          subject: 'orders.*.>',
          intent: 'look',
          id: 'input.id',
          input: { id: '{{ input.id }}' },
        },
      ],
      context: [
        {
          kind: 'tool',
          name: 'member',
          tool: 'get',
          args: { id: '{{ input.id }}' },
          optional: false,
          maxTokens: 8000,
          refresh: 'never',
        },
        {
          kind: 'file',
          name: 'tone',
          file: 'notes/tone.md',
          text: 'Be brief.\n',
          optional: true,
          maxTokens: 50,
        },
      ],
      skills: [skill],
      workflow: [
        { name: 'plan', instructions: '', verify: [] },
        {
          name: 'act',
          skill,
          instructions: '',
          tools: ['pay', 'remember'],
          verify: [
            {
              name: 'green',
              read: { tool: 'test', args: {} },
              expect: 'result.exitCode == 0',
              at: 'end',
              onFail: 'continue',
            },
          ],
        },
      ],
      verify: [{ name: 'answered', expect: 'size(output) > 0', at: 'end', onFail: 'stop' }],
      memory: { key: 'input.id', maxItems: 50, ttlMs: 86_400_000 },
      thread: { key: 'input.id' },
      workspace: { from: 'app', writable: ['docs', 'src'], network: false },
      budgets: [],
    });
    expect(models).toMatchObject([
      { name: 'default', contextWindow: 16_000 },
      { name: 'local' },
      { name: 'small' },
    ]);
    expect(grants).toMatchObject([
      { name: 'pay', ends: 'handoff' },
      { name: 'write', authority: 'review' },
      { name: 'remember', authority: 'auto' },
      { name: 'forget', authority: 'auto' },
    ]);
    expect(tools).toMatchObject([
      { name: 'forget', effect: 'idempotent', connection: { kind: 'memory', action: 'forget' } },
      { name: 'get' },
      { name: 'list' },
      { name: 'pay', ref: 'result.id' },
      { name: 'remember', effect: 'idempotent', connection: { kind: 'memory', action: 'remember' } },
      { name: 'test', effect: 'read', connection: { kind: 'command', env: {}, readOnly: true } },
      {
        name: 'write',
        effect: 'write',
        connection: { stdin: '{{ args.text }}', env: { LANG: '${LANG:-C}' }, readOnly: false },
      },
    ]);
  });

  it('leaves out what is empty, so that no hash changes', async () => {
    const empty =
      'triggers: []\ncontext:\nskills: []\nworkflow: []\nverify:\ninput: {}\nmodel: { routes: [], fallback: [] }';
    expect(await pinned(empty)).toStrictEqual(await pinned(''));
  });

  it.each([
    ['verify: [{ name: green, tool: test, expect: true }]', []],
    ['workspace: { writable: true }', ['.']],
    ['workspace: { writable: false }', []],
    ['workspace: { writable: [./, a/../b] }', ['.', 'b']],
  ])('has a workspace for %s', async (line, writable) => {
    expect((await pinned(line)).workspace).toStrictEqual({ writable, network: false });
  });

  it('gives no tools to a stage whose list is commented out', async () => {
    const { workflow } = await pinned('tools: [get]\nworkflow:\n  - name: s\n    tools:\n      # - get');
    expect(workflow[0].tools).toEqual([]);
  });

  it('reads a skill saved as UTF-16 with CRLF', async () => {
    const file = Buffer.from(`\uFEFF${SKILL.replaceAll('\n', '\r\n')}`, 'utf16le');
    expect(await pinned('skills: [win-back]', { 'skills/win-back/SKILL.md': file })).toEqual(
      await pinned('skills: [win-back]'),
    );
  });
});

describe('memory', () => {
  it('takes a policy for its tools', async () => {
    const { grants, tools } = await pinned(`memory: { key: input.id }
tools: [{ name: forget, authority: review }, { name: remember, rules: [{ when: "size(args.note) > 99", then: review }] }]`);
    expect(grants).toMatchObject([
      { name: 'forget', authority: 'review' },
      { name: 'remember', authority: 'auto', rules: [{ outcome: 'review' }] },
    ]);
    const fits = (length) => !validateAgainst(named(tools, 'remember').input, { note: 'x'.repeat(length) });
    expect([0, 1, 2000, 2001].map(fits)).toEqual([false, true, true, false]);
  });

  it("clashes with a user's tool only in the agent that has it", async () => {
    const files = {
      'tools/own.yaml': 'name: forget\nhttp: { url: "http://a.test" }',
      'agents/b.yaml': 'name: b\ntools: [forget]',
    };
    expect(await only(withAgent('memory: { key: input.id }', files))).toMatch(
      /^agents\/a.yaml:2:.*"forget".*tools\/own.yaml:1/,
    );
    expect(await problemsOf(withAgent('', files))).toEqual([]);
  });
});

describe('an agent tool', () => {
  const toolFor = async (child) =>
    (await pinned('tools: [ask]', { 'agents/writer.yaml': JSON.stringify({ name: 'writer', ...child }) }))
      .tools[0];

  it('may not lead back to an agent with concurrency, whose runs would wait for each other', async () => {
    const files = {
      'tools/back.yaml': '{ name: back, agent: a }',
      'agents/writer.yaml': 'name: writer\ntools: [{ name: back }]',
    };
    expect(await only(withAgent('concurrency: 2\ntools: [ask]', files))).toContain('can start itself');
    expect(await problemsOf(withAgent('tools: [ask]', files))).toEqual([]);
    expect(await problemsOf(withAgent('concurrency: 2\ntools: [ask]'))).toEqual([]);
  });

  it('takes its defaults from the child', async () => {
    const tool = await toolFor({ description: 'Writes copy.' });
    expect(tool).toMatchObject({
      description: 'Writes copy.',
      effect: 'write',
      timeoutMs: 86_400_000,
      attempts: 1,
      connection: { kind: 'agent', definition: 'writer' },
    });
    const calls = [
      { intent: 'x' },
      { intent: 'x', input: { a: 1 } },
      { intent: '' },
      { intent: 'x', input: 1 },
      { intent: 'x', more: 1 },
    ];
    expect(calls.map((args) => !validateAgainst(tool.input, args))).toEqual([
      true,
      true,
      false,
      false,
      false,
    ]);
    expect((await toolFor({ autonomy: 'observe' })).effect).toBe('read');
    expect((await toolFor({ driver: 'one_shot' })).effect).toBe('read');
  });

  const node = (ref) => ({
    type: 'object',
    required: ['n'],
    properties: { n: { type: 'number' }, next: { $ref: ref } },
  });
  it.each([
    ['its root', node('#')],
    ['$defs', { $ref: '#/$defs/node', $defs: { node: node('#/$defs/node') } }],
    ['its root, from $defs', { $ref: '#/$defs/node', $defs: { node: node('#') } }],
    [
      'draft-07 definitions',
      {
        $schema: 'http://json-schema.org/draft-07/schema#',
        allOf: [{ $ref: '#/definitions/node' }],
        definitions: { node: node('#/allOf/0') },
      },
    ],
    [
      'its $id',
      {
        $id: 'https://a.test/node',
        ...node('#/$defs/again'),
        $defs: { again: { $ref: 'https://a.test/node' } },
      },
    ],
  ])("keeps the meaning of a child's schema that refers to %s", async (_title, input) => {
    const schema = (await toolFor({ input })).input;
    expect(checkSchema(schema)).toBeUndefined();
    const inputs = [
      { n: 1, next: { n: 2 } },
      { n: 1, next: { n: 'two' } },
      { n: 1, next: { intent: 'x' } },
    ];
    expect(inputs.map((value) => !validateAgainst(schema, { intent: 'x', input: value }))).toEqual([
      true,
      false,
      false,
    ]);
    expect(schema.required).toEqual(['intent', 'input']);
  });
});

describe('one mistake gives one problem', () => {
  const onSchedule = (fields) => `triggers: [{ schedule: "0 9 * * *", intent: go, ${fields} }]`;
  it.each([
    ['context: [{ name: m }]', 'A source needs one of: tool, file'],
    ['context: [7]', 'Expected a mapping'],
    ['context: [{ name: m, tol: list }]', 'Did you mean "tool"?'],
    ['context: [{ name: m, tool: list, file: notes/tone.md }]', 'both tool and file'],
    ['context: [{ name: m, tool: pay }]', 'context[0].tool: Only a read tool'],
    ['context: [{ name: m, tool: ask }]', 'starts an agent'],
    ['context: [{ name: m, tool: get, args: { id: "{{ context.m }}" } }]', 'Unknown variable context'],
    ['context: [{ name: m, tool: list }, { name: m, tool: list }]', 'The source "m" appears twice'],
    ['context: [{ name: m, file: notes }]', 'There is no file notes'],
    ['context: [{ name: m, file: ../x.md }]', 'outside the definitions folder'],
    ['context: [{ name: m, file: notes/tone.md, refresh: step }]', 'A file is read once'],
    ['tools: [{ name: pay, rules: [{ when: context.m.ok, then: review }] }]', 'no context source named "m"'],
    [
      'verify: [{ name: v, tool: get, args: { id: "a{{ context.m }}" }, expect: true }]',
      'args.id: There is no context source',
    ],
    ['verify: [{ name: v, expect: result.ok }]', 'Unknown variable result'],
    ['verify: [{ name: v, tool: write, expect: true }]', 'Only a read tool'],
    ['verify: [{ name: v, args: { id: x }, expect: true }]', 'no tool to take them'],
    ['verify: [{ name: v, expect: 1 + 1 }]', 'true or false'],
    ['skills: [winback]', 'Did you mean "win-back"?'],
    ['skills: [win-back, win-back]', 'listed twice'],
    ['workflow: [{ name: s }, { name: s }]', 'The stage "s" appears twice'],
    ['workflow: [{ name: s, tools: [pay] }]', 'does not list a tool named "pay". Add it'],
    ['workflow: [{ name: s, when: output.ok }]', 'Unknown variable output'],
    [
      'verify: [{ name: v, expect: true }]\nworkflow: [{ name: s, verify: [{ name: v, expect: true }] }]',
      'The check "v" appears twice',
    ],
    ['model: { fallback: [smal] }', 'model.fallback[0]: There is no model named "smal"'],
    ['model: { routes: [{ when: true, use: big }] }', 'model.routes[0].use: There is no model'],
    ['loop: { maxUsd: 1 }\nmodel: { fallback: [local] }', 'price of home-made is not known'],
    [
      'loop: { maxUsd: 1 }\nmodel: { routes: [{ when: true, use: local }] }',
      'price of home-made is not known',
    ],
    ['input: { type: string }', 'must describe an object'],
    ['output: { type: text }', 'not a usable JSON Schema'],
    ['thread: { key: now.hour }', 'Unknown variable now'],
    ['memory: { maxItems: 1001 }\ntools: [remember]', 'at most 1000'],
    ['memory: { key: input.id }\nautonomy: observe', 'warning: memory:'],
    ['tools: [remember]', 'An agent with memory has it'],
    ...['tools: [get]', 'workflow: [{ name: s }]', 'memory: { key: input.id }'].map((line) => [
      `${line}\ndriver: one_shot`,
      'A one_shot agent',
    ]),
    ['workspace: { from: gone }', 'There is no folder gone'],
    ['workspace: { from: . }', 'is that folder itself'],
    ['workspace: { from: tools }', 'Belay loads the files in tools'],
    ...['/etc', 'a/../..'].map((path) => [
      `workspace: { writable: [${path}] }`,
      'writable[0]: This is not a path inside',
    ]),
    ['triggers: [{ intent: go }]', 'needs one of: schedule, subject'],
    ['triggers: [{ subject: a, intent: "{{ item.id }}" }]', 'Unknown variable item'],
    [onSchedule('id: input.id'), 'no message to identify'],
    [onSchedule('forEach: { tool: pay, id: item }'), 'forEach.tool: Only a read tool'],
    [onSchedule('forEach: { tool: list, id: result.id }'), 'forEach.id: Unknown variable result'],
    [`${onSchedule('input: {}')}\ninput: { type: object, required: [id] }`, 'The agent a requires id'],
    ...[
      ['@daily', 'five or six fields'],
      ['* * * * * * *', 'five or six fields'],
      ['0 9:30 * * *', 'five or six fields'],
      ['61 * * * *', 'minute: 61'],
      ['0 0 30 2 *', 'never fires'],
    ].map(([schedule, expected]) => [`triggers: [{ schedule: "${schedule}", intent: go }]`, expected]),
    ...['belay.events.>', '$SYS.>', '_INBOX.x', '>', '*.intents.a', 'a..b', 'a b', 'a.>.b', 'a.b*'].map(
      (subject) => [`triggers: [{ subject: "${subject}", intent: go }]`, 'error: triggers[0].subject:'],
    ),
  ])('%s', async (lines, expected) => {
    const problem = await only(withAgent(lines));
    expect(problem).toMatch(/^agents\/a.yaml:2:/);
    expect(problem).toContain(expected);
  });

  it.each([
    ['agent: writter', 'Did you mean "writer"?'],
    ['agent: a, effect: read', 'The agent a may write'],
    ...['fallback: t', 'failedWhen: true', 'reconcile: { tool: list, happened: true }'].map((field) => [
      `agent: a, ${field}`,
      "The child's own outcome",
    ]),
    ['agent: a, retry: { attempts: 2 }', 'only once'],
    ['agent: a, input: { type: object }', 'takes an intent'],
    ['command: { argv: [] }', 'must not be empty'],
    ['command: { argv: ["{{ args.program }}"] }', 'cannot name the program'],
    ['command: { argv: [ls, "{{ input.path }}"] }', 'command.argv[1]: Unknown variable input'],
    ['command: { argv: [ls], env: { "A=B": c } }', 'This name is not allowed'],
    ...['API_TOKEN', 'DB_PASS', 'PGPASSWORD', 'GITHUB_PAT', 'MAX_BOT_TOKEN'].map((name) => [
      `command: { argv: [ls], env: { ${name}: hunter2 } }`,
      `warning: command.env.${name}: A secret`,
    ]),
    ...['x-api-key', 'x-password', 'x-access-key', 'x-auth'].map((name) => [
      `description: d, http: { url: "http://127.0.0.1/t", headers: { ${name}: hunter2 } }`,
      `warning: http.headers["${name}"]: A secret`,
    ]),
  ])('a tool with %s', async (fields, expected) => {
    const problem = await only(withAgent('tools: [t]', { 'tools/t.yaml': `{ name: t, ${fields} }` }));
    expect(problem).toMatch(/^tools\/t.yaml:1:/);
    expect(problem).toContain(expected);
  });

  it.each([
    ['Be kind.', ':1:1: error: The file does not start with front matter'],
    ['---\nname: win-back\n---\n', ':2:1: error: description: "description" is missing'],
    ['---\ndescription: d\nname: other\n---', ':3:1: error: name: The skill\'s folder is named "win-back"'],
    ['---\nname: win-back\ndescription: Use it: often\n---\n', ':3:14: error: Invalid YAML'],
  ])('the skill %j', async (text, expected) => {
    expect(await only(withAgent('skills: [win-back]', { 'skills/win-back/SKILL.md': text }))).toContain(
      `skills/win-back/SKILL.md${expected}`,
    );
  });

  it('a context file that is not text, and a child that does not parse', async () => {
    const files = { 'notes/tone.md': Uint8Array.of(0x61, 0xe9, 0x61) };
    expect(await only(withAgent('context: [{ name: m, file: notes/tone.md }]', files))).toMatch(
      /^notes\/tone.md:1:1.*UTF-8/,
    );
    expect(await only(withAgent('', { 'agents/writer.yaml': 'name: writer\ntools: [' }))).toMatch(
      /^agents\/writer.yaml/,
    );
  });
});

describe('a bundle made by hand', () => {
  it.each([
    [(a) => a.tools.push(a.tools[0]), 'the tool "forget" appears twice'],
    [(a) => a.workflow[0].verify.push(a.verify[0]), 'the check "v" appears twice'],
    [(a) => (a.name = 'writer'), 'the definition "writer" appears twice'],
    [(a) => (a.model.fallback = ['gone']), 'the model "gone" is not among its models'],
    [(a) => (a.model.budget = 'gone'), 'the budget "gone" is not among its budgets'],
    [(a) => (a.verify[0].read.tool = 'gone'), 'the tool "gone" is not among its tools'],
    [(a) => (a.workflow[0].tools = ['test']), 'the grant "test" is not among its grants'],
    [(a) => (named(a.tools, 'pay').fallback = 'pay'), 'the fallbacks of the tool "pay" go in a circle'],
    [(a) => (a.verify[0].read.tool = 'pay'), 'calls "pay", which is not a read tool'],
    [(a) => delete a.workspace, 'the tool "test" needs a workspace'],
    [(a) => (a.triggers = [{ kind: 'subject', subject: '>', intent: 'go' }]), 'starts with a wildcard'],
  ])('is refused for %s', async (spoil, expected) => {
    const bundle = await bundleOf(
      withAgent(
        'tools: [pay]\nmemory: { key: input.id }\nworkflow: [{ name: s }]\nverify: [{ name: v, tool: test, expect: true }]',
      ),
    );
    spoil(named(bundle.definitions, 'a'));
    expect(bundleSchema.safeParse(bundle).error?.issues.map(({ message }) => message)).toEqual([
      expect.stringContaining(expected),
    ]);
  });
});
