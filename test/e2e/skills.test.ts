import { afterAll, beforeAll, expect, test } from 'vitest';
import { eventsOf } from '../support/belay.ts';
import { agentWith, answersIn, createScripted } from '../support/scripted.ts';
import { rule } from './governance-fixture.ts';

const skill = (name, text) => `---\nname: ${name}\ndescription: All about ${name}.\n---\n${text}`;
const RETURNS = 'Check the receipt. '.repeat(500).trim();
const read = (args) => ({ name: 'read_skill', args });

let scripted, belay;

beforeAll(async () => {
  const rules = [rule("has(args.file) && args.file == 'margins.csv'", 'forbidden', 'staff only')];
  scripted = await createScripted(() => ({
    'skills/returns/SKILL.md': skill('returns', RETURNS),
    'skills/returns/references/periods.md': 'Shoes: 30 days.',
    'skills/returns/margins.csv': 'shoes,0.4',
    'skills/returns/long.txt': `${'€'.repeat(40_000)}The end.`,
    'skills/greeting/SKILL.md': skill('greeting', 'Say hello first.'),
    'agents/skilled.yaml': agentWith('skilled', {
      skills: ['returns', 'greeting'],
      tools: [{ name: 'read_skill', rules }],
    }),
  }));
  belay = await scripted.project.serve();
});
afterAll(() => scripted?.close());

async function reading(...calls) {
  const script = scripted.script([{ calls: calls.map(read) }], { definition: 'skilled' });
  const run = await belay.run(script.intent);
  return { run, system: script.requests[0].messages[0].content, answers: answersIn(script.requests[1]) };
}

test('a large skill is offered by its description, and the model opens it and its files', async () => {
  const file = 'references/periods.md';
  const { run, system, answers } = await reading({ name: 'returns' }, { name: 'returns', file });

  expect(system).toMatch(/Say hello first.*- returns: All about returns/s);
  expect(system).not.toContain('receipt');
  expect(answers).toEqual([expect.stringContaining(RETURNS), 'Shoes: 30 days.']);
  expect(answers[0]).toContain('long.txt, margins.csv, references/periods.md');
  expect(eventsOf(run, 'permission_check').map(({ result }) => result)).toEqual(['allowed', 'allowed']);
});

test('a long file comes in pages, with nothing cut', async () => {
  const { answers } = await reading(
    ...[1, 2, 3].map((page) => ({ name: 'returns', file: 'long.txt', page })),
  );

  expect(answers).toEqual([
    `${'€'.repeat(40_000)}\n[This is page 1 of 2. Ask for page 2 to go on.]`,
    'The end.',
    'Error: The last page is 2.',
  ]);
});

test('a rule can forbid a file, and no other path leads to it or out of the skill', async () => {
  const files = ['margins.csv', './margins.csv', '../../belay.yaml'];
  const { answers } = await reading(...files.map((file) => ({ name: 'returns', file })));

  expect(answers).toEqual([
    expect.stringContaining('staff only'),
    expect.stringMatching(/no text file .* Did you mean "margins.csv"/),
    expect.stringContaining('no text file'),
  ]);
});
