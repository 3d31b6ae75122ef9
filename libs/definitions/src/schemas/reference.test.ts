// Holds the tables of docs/reference/definitions.md equal to the schemas. The tables are not generated, because they
// also give links, and the defaults that the compiler fills in.
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { agentSchema } from './agent.ts';
import { policySchema } from './policy.ts';
import { settingsSchema } from './settings.ts';
import { toolSchema } from './tool.ts';

const FILES = { belay: settingsSchema, tool: toolSchema, agent: agentSchema, policy: policySchema };

/** Where the fields of a table stand, by its heading, if that is not at the top of its chapter's file. */
const PLACES = {
  Models: ['belay.models'],
  Budgets: ['belay.budgets'],
  Alerts: ['belay.alerts'],
  Roles: ['belay.roles'],
  OAuth: ['http', 'openapi', 'mcp'].map((kind) => `tool.${kind}.auth.oauth2`),
  "An agent's tools": ['agent.tools', 'policy.tools'],
  Context: ['agent.context'],
  Checks: ['agent.verify', 'agent.workflow.verify'],
  Stages: ['agent.workflow'],
  Triggers: ['agent.triggers'],
};
const CHAPTERS = { Tools: ['tool'], Agents: ['agent'], Policies: ['policy'] };

/** Every form that a value may take, and that the entries of a list or a mapping by name may take. */
function formsOf(schema) {
  const inner = [schema.anyOf, schema.oneOf, schema.items, schema.additionalProperties].flat();
  return [schema, ...inner.filter((it) => typeof it === 'object').flatMap(formsOf)];
}

function fieldsOf(schema, path: string) {
  return formsOf(schema).flatMap(({ properties = {}, required = [] }) =>
    Object.entries<object>(properties).flatMap(([name, field]) => {
      const inner = fieldsOf(field, `${path}.${name}`);
      const own = { path: `${path}.${name}`, required: required.includes(name), isLeaf: inner.length === 0 };
      return [{ ...field, ...own, forms: formsOf(field) }, ...inner];
    }),
  );
}

const fields = Object.entries(FILES).flatMap(([file, schema]) =>
  fieldsOf(z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' }), file),
);

/** One for each field that a row of a table of fields names. */
function readRows() {
  const page = readFileSync(new URL('../../../../docs/reference/definitions.md', import.meta.url), 'utf8');
  let chapter = '';
  return page.split(/^(?=#{2,} )/m).flatMap((section) => {
    const [, hashes, heading] = /^(#+) (.*)/.exec(section)!;
    if (hashes === '##') chapter = heading;
    const [table = ''] = /^\| Field .*\n(\|.*\n)+/m.exec(section) ?? [];
    return [...table.matchAll(/^\| (`.*?) +\| (.*?) *\|.*/gm)].flatMap(([text, names, byDefault]) =>
      [...names.matchAll(/`(.+?)`/g)].map(([, name]) => ({
        paths: (PLACES[heading] ?? CHAPTERS[chapter]).map((place) => `${place}.${name}`),
        byDefault: byDefault.replace(/[`,]/g, ''),
        text,
      })),
    );
  });
}

const rows = readRows();
const rowsOf = ({ path }) => rows.filter(({ paths }) => paths.includes(path));
const pairs = fields.flatMap((field) => rowsOf(field).map((row) => ({ field, row })));

test('every field has a row, and every row is a field', () => {
  const known = new Set(fields.map(({ path }) => path));

  expect(known).toContain('agent.workflow.verify.onFail');
  expect(fields.filter((it) => it.isLeaf && rowsOf(it).length === 0).map(({ path }) => path)).toEqual([]);
  expect(rows.map(({ paths }) => paths[0]).filter((path) => !known.has(path))).toEqual([]);
});

test('a row says "Required" exactly where the schema does, and gives its default', () => {
  for (const { field, row } of pairs) {
    expect.soft(row.byDefault === 'Required', field.path).toBe(field.required);
    // Where the compiler fills a default in, the schema's description names it.
    const byDefault = field.default ?? /Default (\d\w*)/.exec(field.description ?? '')?.[1];
    if (byDefault !== undefined) expect.soft(row.byDefault, field.path).toBe(String(byDefault) || 'Empty');
  }
});

test('a row gives every value that its field may take, and its maximum', () => {
  for (const { field, row } of pairs) {
    const values = field.forms.flatMap((form) => form.enum ?? []).map((value) => `\`${value}\``);
    const most =
      field.maximum < Number.MAX_SAFE_INTEGER ? `at most ${field.maximum.toLocaleString('en')}` : [];
    for (const words of values.concat(most)) expect.soft(row.text, field.path).toContain(words);
  }
});

test("the row of a policy's tools names the fields that they take", () => {
  const named = rowsOf({ path: 'policy.tools' })[0].text.match(/(?<=`)\w+(?=`)/g);
  const taken = fields.flatMap(({ path }) => /^policy\.tools\.(\w+)$/.exec(path)?.[1] ?? []);

  expect(named).toEqual(['tools', ...taken]);
});
