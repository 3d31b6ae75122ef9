import { describe, expect, it } from 'vitest';
import { decodeText, FOLDER_LIMITS } from '../index.ts';
import { bundleOf, problemsOf } from '../testing/temp-folder.ts';

const AGENT = 'name: a\ninstructions: |\n  Café 🧗\n  second line\n';
const utf16 = (text) => Buffer.from(text, 'utf16le');

describe('files as people save them', () => {
  it.each([
    ['a byte-order mark', `\uFEFF${AGENT}`],
    ['CRLF', AGENT.replaceAll('\n', '\r\n')],
    ['CR', AGENT.replaceAll('\n', '\r')],
    ['UTF-16LE', utf16(`\uFEFF${AGENT}`)],
    ['UTF-16BE', utf16(`\uFEFF${AGENT}`).swap16()],
    ['UTF-16 without a mark', utf16(AGENT)],
    ['trailing blank lines', `${AGENT}\n\n\n`],
    ['no final line end', AGENT.trimEnd()],
    ['document markers', `---\n${AGENT}---\n`],
  ])('loads %s as a clean file', async (_title, content) => {
    const { definitions } = await bundleOf({ 'agents/a.yaml': content });
    expect(definitions[0].instructions).toBe('Café 🧗\nsecond line\n');
  });

  it('refuses other encodings at the first bad line', async () => {
    expect(await problemsOf({ 'agents/a.yaml': Buffer.from(AGENT, 'latin1') })).toEqual([
      'agents/a.yaml:3:1: error: Line 3 is not valid UTF-8 or UTF-16 text. Save the file as UTF-8.',
    ]);
    expect(() => decodeText(Uint8Array.of(0xff, 0xfe, 0, 0, 0x61, 0, 0, 0))).toThrow('not valid');
    expect(decodeText(new Uint8Array())).toBe('');
  });

  it('mends half a surrogate pair, so that the definition can be hashed', async () => {
    const { definitions } = await bundleOf({ 'agents/a.yaml': 'name: a\ninstructions: "\\ud83d"' });
    expect(definitions[0].instructions).toBe('\uFFFD');
  });
});

describe('YAML', () => {
  it.each([
    ['name: a\nname: b', ':2:1: error: name: The key "name" appears twice'],
    ['name: a\n---\nname: b', ':2:1: error: The file holds more than one YAML document'],
    ['name: a\nloop:\n\tmaxSteps: 1', ':3:1: error: YAML does not allow tabs'],
    ['name: a\ninstructions: Note: be kind', 'quote text that holds ": "'],
    ['name: a\ninstructions: !important', ':2:15: error: YAML reads a value that starts with ! as a tag'],
    ['name: a\ninstructions: {{ input.x }}', 'Put quotes around a value that starts with {{'],
    ['name: a\ntools: &all [*all]', 'No anchor &all'],
    ['name: a\n__proto__: {}', 'cannot be named __proto__'],
    ['- name: a\n\teffect: read\n- name: b', 'YAML does not allow tabs'],
    ['name:\u00A0a\nautonomy: act', 'Replace the no-break space'],
    ['- name: a', 'Expected a mapping, but found a list'],
  ])('explains %j', async (text, expected) => {
    expect(await problemsOf({ 'agents/a.yaml': text })).toEqual([expect.stringContaining(expected)]);
  });

  it('lets hundreds of tools share settings through aliases and merge keys', async () => {
    const rest = Array.from({ length: 300 }, (_, index) => `- { name: t${index}, <<: *base, pool: own }`);
    const { definitions } = await bundleOf({
      'tools/t.yaml': [
        '- &base { name: base, pool: base, effect: read, http: { url: "http://a.test" } }',
        ...rest,
      ].join('\n'),
      'agents/a.yaml': 'name: a\ntools: [t299]',
    });
    expect(definitions[0].tools).toMatchObject([{ name: 't299', pool: 'own', effect: 'read' }]);
  });
});

describe('JSON', () => {
  it.each([
    ['{\n\t"name": "b",\n\t"autonomy": "ac"\n}', ':3:2: error: autonomy:'],
    ['{\n"name": "b",\n"name": "c"\n}', ':3:1: error: name: The key "name" appears twice'],
    ['{\n"name": "b",\n// why\n"tools": []\n}', ':3:1: error: Invalid JSON'],
    ['{\n"name": "b",\n"tools": ["x",]\n}', ':3:14: error: Invalid JSON'],
    ['{\n"name": b\n}', ':2:9: error: Invalid JSON'],
  ])('gives the line in %j', async (text, expected) => {
    expect(await problemsOf({ 'agents/b.json': text })).toEqual([expect.stringContaining(expected)]);
  });
});

describe('limits', () => {
  it('takes a file of the largest size, and not a byte more', async () => {
    const ofSize = (bytes) => ({ 'agents/a.yaml': 'name: a\n#'.padEnd(bytes, 'x') });
    expect(await problemsOf(ofSize(FOLDER_LIMITS.fileBytes))).toEqual([]);
    expect(await problemsOf(ofSize(FOLDER_LIMITS.fileBytes + 1))).toEqual([
      expect.stringContaining('limit of 2 MiB'),
    ]);
  });

  it('refuses aliases that multiply', async () => {
    const levels = Array.from({ length: 30 }, (_, n) => `a${n + 1}: &a${n + 1} [${`*a${n}, `.repeat(9)}]`);
    expect(await problemsOf({ 'agents/a.yaml': ['a0: &a0 x', ...levels].join('\n') })).toEqual([
      expect.stringContaining('Aliases expand the file past the limit of 16 MiB'),
    ]);
  });

  it.each([100, 20_000])('refuses %i levels of nesting', async (levels) => {
    expect(await problemsOf({ 'agents/a.yaml': `name: ${'['.repeat(levels)}${']'.repeat(levels)}` })).toEqual(
      [expect.stringContaining('limit of 64 levels')],
    );
  });
});
