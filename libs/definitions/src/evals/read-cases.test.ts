import { describe, expect, it } from 'vitest';
import { formatProblem, loadFolder } from '../index.ts';
import { MINIMAL, tempFolder } from '../testing/temp-folder.ts';

const FOLDER = {
  ...MINIMAL,
  'agents/a.yaml':
    'name: a\nmemory: { shared: true }\ninput: { type: object, properties: { id: { type: string } } }\ntools: [ask, nap]\n',
  'agents/child.yaml': 'name: child\ntools: [get_order]\n',
  'tools/t.yaml': `
- { name: get_order, description: Reads., effect: read, http: { url: 'http://127.0.0.1/' } }
- { name: ask, description: Asks., agent: child }
- { name: nap, description: Waits., wait: { for: 1h } }
`,
};

const load = (files, options = {}) =>
  loadFolder(tempFolder({ ...FOLDER, ...files }), { environment: {}, evals: true, ...options });
const problemsOf = async (files, options?) => (await load(files, options)).problems.map(formatProblem);

describe('cases', () => {
  it("are read with their places, and may answer for a child's tools", async () => {
    const { evals, problems } = await load({
      'evals/a/list.yaml':
        '# Two.\n- { name: one, turns: [Hi], tools: { get_order: null } }\n- { name: two, customer: Angry. }\n',
      'evals/child/single.json': '{ "name": "one", "turns": ["Hi"] }',
    });

    expect(problems).toEqual([]);
    expect(evals!.cases).toMatchObject([
      { agent: 'a', name: 'one', address: 'evals/a/list.yaml:2', tools: { get_order: null } },
      {
        agent: 'a',
        name: 'two',
        address: 'evals/a/list.yaml:3',
        customer: { brief: 'Angry.', maxTurns: 10 },
      },
      { agent: 'child', name: 'one' },
    ]);
  });

  it.each([
    ['expects: []', /error: \[0\].expects: Unknown field "expects". Did you mean "expect"/],
    ['expect: [threads.calls == 1]', /error: .*unknown variable threads/i],
    ['expect: [size(output)]', /error: .*true or false/],
    ['expect: [context.order == 1]', /error: .*no context source named "order"/],
    ['expect: [{ juge: Polite. }]', /error: .*Did you mean "judge"/],
    ['expect: [{ judge: Polite., model: big }]', /error: .*no model named "big"/],
    ['customer: { brief: Angry., model: big }', /error: .*no model named "big"/],
    ['approvals: yes', /error: .*approve, reject/],
    ['input: { id: 1 }', /error: .*does not fit the schema of a/],
    ['tools: { get_ordr: 1 }', /warning: .*Did you mean "get_order"/],
    ["tools: { get_order: '{{ input.id }}' }", /error: .*unknown variable input/i],
    ['tools: { remember: 1 }', /error: .*Belay itself performs remember/],
    ['answers: [{ tool: get_order }]', /error: .*either a result or an error/],
    ["answers: [{ tool: get_order, when: 'args.', result: 1 }]", /error: \[0\].answers\[0\].when/],
    ['allow: [nap]', /error: .*cannot wait/],
    ['allow: [ask]', /error: .*stays inside the trial/],
  ])('with `%s` are reported at that line', async (line, message) => {
    const problems = await problemsOf({ 'evals/a/c.yaml': `- name: one\n  turns: [Hi]\n  ${line}\n` });

    expect(problems).toEqual([expect.stringMatching(message)]);
    expect(problems[0]).toMatch(/^evals\/a\/c.yaml:3:\d+: /);
  });

  it('are never passed over in silence', async () => {
    const one = '- { name: one, turns: [Hi] }\n';
    expect(
      await problemsOf({
        'evals/a/c.yaml': `${one}${one}- { name: mute }\n- text\n- { name: call, turns: [{ tool: ask }] }\n`,
        'evals/a/deeper/c.yaml': one,
        'evals/chlid/c.yaml': one,
        'evals/loose.yaml': one,
      }),
    ).toEqual(
      [
        /c.yaml:2:.*The case at evals\/a\/c.yaml:1 has this name too/,
        /c.yaml:3:.*says nothing/,
        /c.yaml:4:.*Expected a case/,
        /c.yaml:5:.*takes only messages/,
        /deeper.*Subfolders are not read/,
        /chlid.*Did you mean "child"/,
        /loose.*belong to no agent/,
      ].map((pattern) => expect.stringMatching(pattern)),
    );
  });

  it('hold up no publishing when they are broken', async () => {
    const { bundle, problems } = await load({ 'evals/a/c.yaml': '- [' }, { evals: false });

    expect(bundle).toBeDefined();
    expect(problems).toEqual([]);
  });

  it('start no MCP server to learn its tools', async () => {
    const files = { 'tools/server.yaml': 'name: files\nmcp: { command: no-such-program }\n' };

    expect(await problemsOf(files, { offline: true })).toEqual([
      expect.stringContaining('mcp.lock.json lacks the tools of files'),
    ]);
  });
});
