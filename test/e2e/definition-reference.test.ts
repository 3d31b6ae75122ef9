import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { Ajv } from 'ajv';
import { describe, expect, it, onTestFinished } from 'vitest';
import { parse } from 'yaml';
import { BELAY, createProject, ROOT } from '../support/belay.ts';
import { examplesIn } from '../support/doc-examples.ts';

const PAGE = 'docs/reference/definitions.md';

const readJson = (path) => JSON.parse(readFileSync(path, 'utf8'));
const shipped = (kind) => readJson(join(dirname(BELAY), 'schemas', `${kind}.schema.json`));
const KINDS = { belay: 'belay', agents: 'agent', policies: 'policy', tools: 'tool' };
const kindOf = (file) => KINDS[/^(\w+)(\/[^/]+)?\.(ya?ml|json)$/.exec(file)?.[1]];

function mistakes(schema, value) {
  const validate = new Ajv({ strict: false }).compile(schema);
  return validate(value) ? [] : validate.errors;
}

function project(files, environment?) {
  const made = createProject(files, environment);
  onTestFinished(() => made.close());
  return made;
}

function exampleFiles() {
  const examples = examplesIn(PAGE);
  const skill = examples.find(({ language }) => language === 'markdown')!;
  return {
    ...Object.fromEntries(
      examples.filter((example) => example !== skill).map(({ file, text }) => [file, text]),
    ),
    'skills/make-amends/SKILL.md': skill.text,
  };
}

describe('the JSON Schemas', () => {
  it("accept the example folder and the reference's examples", () => {
    const dir = join(ROOT, 'definitions');
    const inFolder = readdirSync(dir, { recursive: true, encoding: 'utf8' })
      .filter(kindOf)
      .map((file) => [file, readFileSync(join(dir, file), 'utf8')]);
    const files = [...inFolder, ...Object.entries(exampleFiles()).filter(([file]) => kindOf(file))];

    expect(inFolder.map(([file]) => file)).toContain('agents/loyalty-manager.yaml');
    for (const [file, text] of files) expect(mistakes(shipped(kindOf(file)), parse(text)), file).toEqual([]);
  });

  it.each([
    ['belay', { models: { default: { modle: 'm' } } }],
    ['agent', { name: 'a', context: [{ name: 'c', tool: 't', refresh: 'often' }] }],
    ['agent', { name: 'a', input: 'text' }],
    ['policy', { name: 'p', tools: [{ name: 't', authority: 'auto' }] }],
    ['tool', { name: 't' }],
    ['tool', [{ name: 't', agent: 'a', command: { argv: ['ls'] } }]],
  ])('refuse the %s file %j', (kind, value) => {
    expect(mistakes(shipped(kind), value)).not.toEqual([]);
  });

  it('are linked from what belay init writes, and may be from JSON', async () => {
    const tool = { $schema: '../.schemas/tool.schema.json', name: 'ask', agent: 'assistant' };
    const { dir, belay } = project({ 'tools/ask.json': JSON.stringify(tool) });
    await belay(['init']);

    for (const file of ['belay.yaml', 'agents/assistant.yaml', 'tools/ask.json']) {
      const path = join(dir, 'definitions', file);
      const text = readFileSync(path, 'utf8');
      const link = /^# yaml-language-server: \$schema=(\S+)/.exec(text)?.[1] ?? parse(text).$schema;
      const schema = readJson(resolve(dirname(path), link));
      expect(schema).toEqual(shipped(kindOf(file)));
      expect(mistakes(schema, parse(text))).toEqual([]);
    }
    expect((await belay(['check'])).stdout).toBe('Checked 1 definition: no errors.\n');
  });
});

describe('the reference', () => {
  it('has examples that load together, without a warning', async () => {
    const { belay } = project(exampleFiles(), { CRM_URL: 'http://127.0.0.1:1', CRM_TOKEN: 'token' });

    expect(JSON.parse((await belay(['check', '--json'])).stdout)).toMatchObject({
      definitions: ['concierge', 'copywriter'],
      problems: [],
    });
  });
});
