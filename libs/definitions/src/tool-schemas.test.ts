import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { validateAgainst } from '@belay/policy';
import { expect, it } from 'vitest';
import { stringify } from 'yaml';
import { describeWithSharedData } from '../../../test/support/shared-data.ts';
import { load } from './testing/temp-folder.ts';

describeWithSharedData('recorded tool schemas', 'tool-schemas', (path) => {
  const sets = [
    { set: 'bfcl-live', tools: 528, calls: 312 },
    { set: 'github-mcp', tools: 117, calls: 0 },
    { set: 'pydantic-ai', tools: 3, calls: 0 },
  ];
  const formats = [
    { extension: 'yaml', write: (value) => stringify(value) },
    { extension: 'json', write: (value) => JSON.stringify(value, null, 2) },
  ];

  it.each(sets.flatMap((set) => formats.map((format) => ({ ...set, ...format }))))(
    'loads $set from $extension unchanged, and gives the recorded verdicts',
    async ({ set, tools, calls, extension, write }) => {
      const rows = readFileSync(join(path, `${set}.jsonl`), 'utf8')
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line));
      const { bundle, problems } = await load({
        [`tools/all.${extension}`]: write(
          rows.map(({ name, description, parameters }) => ({
            name,
            description,
            input: parameters,
            http: { url: 'http://tools.test' },
          })),
        ),
        'agents/a.yaml': stringify({ name: 'a', tools: rows.map(({ name }) => name) }),
      });
      expect(problems.map(({ message }) => message)).toEqual(
        tools > 128 ? [expect.stringContaining(`offered ${tools} tools`)] : [],
      );

      const pinned = new Map(bundle.definitions[0].tools.map((tool) => [tool.name, tool]));
      expect(pinned.size).toBe(tools);
      expect(rows.map(({ name }) => [pinned.get(name).description, pinned.get(name).input])).toEqual(
        rows.map(({ description, parameters }) => [description, parameters]),
      );

      const examples = rows.flatMap(({ name, calls: recorded = [] }) =>
        recorded.map((call) => ({ name, ...call })),
      );
      expect(examples).toHaveLength(calls);
      expect(
        examples.filter(
          ({ name, args, valid }) => (validateAgainst(pinned.get(name).input, args) === undefined) !== valid,
        ),
      ).toEqual([]);
    },
  );
});
