import { bundle as bundleSchema, named } from '@belay/contracts';
import { describe, expect, it } from 'vitest';
import { loadFolder } from './index.ts';
import { bundleOf, MINIMAL, problemsOf, tempFolder } from './testing/temp-folder.ts';

const SKILL = { 'skills/s/SKILL.md': '---\nname: s\ndescription: d\n---\nDo it.' };
const LIST = { 'tools/list.yaml': '{ name: list, effect: read, http: { url: "http://a.test" } }' };
const INPUT = 'input: { properties: { path: {}, file-name: {} } }';

const agent = (lines, files = {}) => ({ ...SKILL, ...LIST, 'agents/a.yaml': `name: a\n${lines}`, ...files });
const tool = (fields) => agent('tools: [t]', { 'tools/t.yaml': `- { name: t, ${fields} }` });
const pinned = async (files) => named(bundleSchema.parse(await bundleOf(files)).definitions, 'a');
const connectionOf = async (fields) => (await pinned(tool(fields))).tools[0].connection;
const names = (items) => items.map(({ name }) => name);

describe('what is left out', () => {
  it('names stages and checks, each differently', async () => {
    const { workflow, verify } = await pinned(
      agent(`workflow: [{ skill: s }, { skill: s, verify: [{ expect: true }] }, {}, { name: s (2) }]
verify: [{ expect: true }, { tool: list, expect: result.ok }]`),
    );
    expect(names(workflow)).toEqual(['s', 's (3)', 'stage 3', 's (2)']);
    expect(names([...verify, ...workflow[1].verify])).toEqual(['true', 'list: result.ok', 'true (2)']);
  });

  it('gives a trigger an intent', async () => {
    const { triggers } = await pinned(
      agent(
        'triggers: [{ subject: a }, { schedule: 0 9 * * * }, { subject: b, forEach: { tool: list, id: item } }]',
      ),
    );
    expect(triggers.map(({ intent }) => intent)).toEqual([
      'Handle the message in your input.',
      'Do your scheduled work.',
      'Handle this item: {{ item }}',
    ]);
  });

  it('goes on without an optional file', async () => {
    const files = agent(
      'context: [{ name: gone, file: gone.md, optional: true }, { name: my-list, tool: list }]',
    );
    expect(names((await pinned(files)).context)).toEqual(['my-list']);
  });
});

describe('a command', () => {
  it.each([
    ['{path}', '{{ args.path }}'],
    ['--out={file-name}.txt', "--out={{ args['file-name'] }}.txt"],
    ...['{print}', '${path}', "{{ '{path}' }}", 'const {path} = x', 'log({path})'].map((word) => [
      word,
      word,
    ]),
  ])('reads %s as %s', async (word, template) => {
    expect(await connectionOf(`${INPUT}, command: { argv: [x, "${word}"], stdin: "${word}" }`)).toMatchObject(
      {
        argv: ['x', template],
        stdin: template,
      },
    );
  });

  it('takes numbers and booleans as they were typed, as headers do', async () => {
    expect(await connectionOf('command: { argv: [true, 007, 1.10], env: { CI: True } }')).toMatchObject({
      argv: ['true', '007', '1.10'],
      env: { CI: 'True' },
    });
    expect((await connectionOf('http: { url: "http://a.test", headers: { v: 2.0 } }')).headers).toEqual({
      v: '2.0',
    });
  });

  it('may have a workspace from outside the definitions folder', async () => {
    const app = tempFolder({ 'index.js': '' });
    expect((await pinned(agent(`workspace: { from: ${app}/ }`))).workspace.from).toBe(app);
    const project = tempFolder({
      'app/index.js': '',
      'definitions/belay.yaml': MINIMAL['belay.yaml'],
      'definitions/agents/a.yaml': 'name: a\nworkspace: { from: ./../app }',
    });
    const { bundle } = await loadFolder(`${project}/definitions`, { environment: {} });
    expect(bundle.definitions[0].workspace.from).toBe('../app');
  });
});

it('takes an expression in braces', async () => {
  const files = agent(
    'tools: [{ name: list, bind: { id: "{{ input.id }}" }, spend: [{ budget: coupons, amount: "{{args.n}}" }] }]',
  );
  expect((await pinned(files)).grants).toMatchObject([
    { bind: { id: 'input.id' }, spend: [{ amount: 'args.n' }] },
  ]);
});

it('grants a one_shot agent none of the tools that it lists', async () => {
  expect(await pinned(agent('driver: one_shot\ntools: [list]'))).toMatchObject({ grants: [], tools: [] });
});

it.each([
  [/warning: .*\{path\} stays as written/, tool(`${INPUT}, command: { argv: [sh, -c, "cat {path}"] }`)],
  [/error: .*cannot name the program/, tool(`${INPUT}, command: { argv: ["{path}"] }`)],
  [/warning: .*no argument "id"/, tool('http: { url: "http://a.test/{id}" }')],
  [/error: .*no argument "id"/, tool(`${INPUT}, http: { url: "http://a.test/{id}" }`)],
  [/warning: instructions: .*stay as written/, agent('instructions: Dear {{ name }}')],
  [/warning: .*only once/, tool('agent: a, retry: { attempts: 3 }')],
  [/error: .*holds the definitions folder/, agent('workspace: { from: .. }')],
  [
    /warning: .*"version" has no effect/,
    { 'skills/s/SKILL.md': '---\nname: s\ndescription: d\nversion: 1\n---' },
  ],
])('reports %s', async (problem, files) => {
  expect(await problemsOf(files)).toEqual([expect.stringMatching(problem)]);
});
