import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { checkTemplate, ExpressionError, render } from '../index.ts';

const scope = { input: { id: 7, name: 'Ada', tags: ['a'], none: null, braces: '{{ input.id }}' } };

describe('render', () => {
  it.each([
    ['{{ input.id }}', 7],
    ['{{input.tags}}', ['a']],
    ['{{ input.none }}', null],
    [' {{ input.id }}', ' 7'],
    ['{{ input.id }}{{ input.id + 1 }}', '78'],
    ['Hi {{ input.name }}: {{ input.tags }}', 'Hi Ada: ["a"]'],
    ["{{ {'a': {'b': input.id}} }}", { a: { b: 7 } }],
    ["{{{'a': {'b': 1}}}}", { a: { b: 1 } }],
    [`{{ '}}' + "\\"}}" + '''it's \\''' }}''' }}`, `}}"}}it's ''' }}`],
    ['{"id": {{ input.id }}}', '{"id": 7}'],
    ["it's {{ '{{' }} }}", "it's {{ }}"],
    ['{{ input.braces }}', '{{ input.id }}'],
    ['a {{ input.braces }}', 'a {{ input.id }}'],
    ['', ''],
  ])('%s', (template, expected) => {
    expect(render(template, scope)).toEqual(expected);
  });

  it('fills strings at any depth, and leaves keys and other values', () => {
    expect(render({ '{{ k }}': [1, null, { id: '{{ input.id }}' }] }, scope)).toEqual({
      '{{ k }}': [1, null, { id: 7 }],
    });
  });

  it.each(['{{ input.absent }}', '{{ input.id', "{{ 'a }}", '{{ }}'])('throws on %s', (template) => {
    expect(() => render(template, scope)).toThrow(ExpressionError);
  });
});

describe('any template', () => {
  const SEEDED = { seed: 1, numRuns: 300 };
  const awkward = fc.string({
    unit: fc.constantFrom('{{', '}}', '{', '}', "'", '"', '\\', ' ', 'é', '🧗', '$&', 'input.id'),
  });

  it('fills in any text as it is, from a variable or a literal', () => {
    const plain = awkward.map((text) => text.replaceAll('{', '('));
    const property = fc.property(plain, awkward, (around, text) => {
      const template = `${around}{{ input.text }}${around}{{ ${JSON.stringify(text)} }}`;
      expect(render(template, { input: { text } })).toBe(around + text + around + text);
    });
    fc.assert(property, SEEDED);
  });

  it('gives a lone expression its value, whatever JSON that is', () => {
    const property = fc.property(fc.json({ maxDepth: 4 }), (text) => {
      const value = JSON.parse(text);
      expect(JSON.stringify(render('{{ input.value }}', { input: { value } }))).toBe(JSON.stringify(value));
    });
    fc.assert(property, SEEDED);
  });

  it('renders or throws an ExpressionError, and nothing else', () => {
    const failureOf = (template) => {
      try {
        return void render(template, scope);
      } catch (error) {
        return error.name;
      }
    };
    fc.assert(
      fc.property(awkward, (template) => [undefined, 'ExpressionError'].includes(failureOf(template))),
      SEEDED,
    );
  });
});

describe('checkTemplate', () => {
  it('gives each problem its path', () => {
    expect(
      checkTemplate({ ok: '{{ input.id }}', list: [1, '{{ args.id }}'], open: '{{ 1' }, ['input']),
    ).toEqual([
      { path: ['list', 1], problem: 'unknown variable args; available here: input' },
      { path: ['open'], problem: expect.stringContaining('never closed') },
    ]);
  });
});
