import { expect, test } from 'vitest';
import { errorsIn, fieldOf, opened, readForm, withItem } from './fields.ts';
import { readNumber } from './read-number.ts';
import { shapeOf } from './shape.ts';

const formOf = (schema, value) =>
  fieldOf({ name: '', label: '', required: true, shape: shapeOf(schema, schema, value) }, value);
const object = (properties, required = []) => ({ type: 'object', properties, required });

function change(field, [name, ...rest], how) {
  if (name === undefined) return typeof how === 'string' ? { ...field, text: how } : how(field);
  return { ...field, children: field.children.map((it) => (it.name === name ? change(it, rest, how) : it)) };
}

function typed(schema, value, changes) {
  const form = Object.entries(changes).reduce(
    (field, [path, how]) => change(field, path.split('.'), how),
    formOf(schema, value),
  );
  const read = readForm(form);
  return read.errors.size > 0 ? Object.fromEntries(read.errors) : read.value;
}

test.each([
  ['$30', 30],
  [' 1,000 ', 1000],
  ['€ 1,234,567.50', 1_234_567.5],
  ['30 €', 30],
  ['-$5', -5],
  ['.5', 0.5],
  ['0.1', 0.1],
  ['19.99', 19.99],
  ['0', 0],
  ['9007199254740993', '9007199254740993'],
])('%j is read as %j', (text, value) => {
  expect(readNumber(text, 'number', 'Amount')).toEqual({ value });
});

test.each([
  '1,5',
  '1.000,50',
  '1.000',
  '0,500',
  '12,34,56',
  '30 dollars',
  '1e3',
  '$',
  '-',
  '0x1F',
  '0.12345678901234567891',
])('%j is refused, and not guessed at', (text) =>
  expect(readNumber(text, 'number', 'Amount')).toHaveProperty('error'),
);

test('dollars are not taken for cents', () => {
  const schema = object({ amount_cents: { type: 'integer' } });
  expect(typed(schema, {}, { amount_cents: '$30' }).amount_cents).toContain('smallest coin');
  expect(typed(schema, {}, { amount_cents: '3,000' })).toEqual({ amount_cents: 3000 });
});

test('what is not touched comes back exactly', () => {
  const value = JSON.parse(
    '{"id":"9007199254740993","five":"5","tiny":1e-30,"blank":"","lines":" a\\r\\nb ","none":null,' +
      '"deep":[[],{},{"on":false},null],"__proto__":{"a":1},"gone":null}',
  );
  const schema = object({
    id: { type: 'integer' },
    absent: { type: 'string', default: 'x' },
    gone: object({ a: {} }),
  });
  expect(typed(schema, value, {})).toEqual(value);
});

test('each mistake is named by its path', () => {
  const line = object({ count: { type: 'integer', minimum: 1 }, sku: { type: 'string', maxLength: 3 } }, [
    'sku',
  ]);
  const schema = object({
    lines: { type: 'array', items: { $ref: '#/$defs/line' } },
    tags: { type: 'array', minItems: 1 },
  });
  const value = {
    lines: [
      { count: 1, sku: 'a' },
      { count: 1, sku: 'b' },
    ],
    tags: ['x'],
  };
  const changes = {
    'lines.0.count': '0',
    'lines.0.sku': '',
    'lines.1.count': '1.5',
    'lines.1.sku': 'long',
    tags: (list) => ({ ...list, children: [] }),
  };
  expect(typed({ ...schema, $defs: { line } }, value, changes)).toEqual({
    'lines.0.count': 'This must be at least 1.',
    'lines.0.sku': 'This is required.',
    'lines.1.count': 'Type a whole number.',
    'lines.1.sku': 'This takes at most 3 characters.',
    tags: 'This needs at least 1 item.',
  });
});

test('an emptied field is left out, or null where it is required and may be', () => {
  const schema = object(
    { note: { type: 'string' }, cap: { anyOf: [{ type: 'number' }, { type: 'null' }] } },
    ['cap'],
  );
  expect(typed(schema, { note: 'a', cap: 1 }, { note: '', cap: '' })).toEqual({ cap: null });
});

test('groups and items can be added, even of a schema that holds itself', () => {
  const schema = object({
    name: { type: 'string' },
    boss: { $ref: '#' },
    ids: { type: 'array', items: { type: 'integer' } },
  });
  const changes = { boss: opened, 'boss.name': 'Ann', ids: withItem, 'ids.0': '9007199254740993' };
  expect(typed(schema, {}, changes)).toEqual({ boss: { name: 'Ann' }, ids: ['9007199254740993'] });
});

test('a union shows the branch that its value fits', () => {
  const card = object({ by: { const: 'card' }, last: { type: 'string' } });
  const bank = object({ by: { const: 'bank' }, branch: { type: 'integer' } });
  expect(
    typed(object({ pay: { oneOf: [card, bank] } }), { pay: { by: 'bank' } }, { 'pay.branch': '7' }),
  ).toEqual({
    pay: { by: 'bank', branch: 7 },
  });
});

test("the server's refusal is split among the fields that it names", () => {
  const refusal =
    'This edit would be denied: the arguments are not valid: lines[0].sku is required; to must be even';
  expect(Object.fromEntries(errorsIn(refusal))).toEqual({
    'lines.0.sku': 'This is required.',
    to: 'This must be even.',
  });
});
