// Knows one kind of repair. It takes a function's name from the first failing test, and tries the likely slips
// in that function, one at a time, until the tests pass.
import type { JsonObject, Prompt, StandInReply } from 'belay-harness';
import { z } from 'zod';
import { currentTurn, errorOf, resultOf } from './conversation.ts';

const commandResult = z.object({ exitCode: z.number(), stdout: z.string() });
const SLIPS: Record<string, string> = { '>': '>=', '>=': '>', '<': '<=', '<=': '<', '+': '-', '-': '+' };

const call = (tool: string, args: JsonObject = {}): StandInReply => ({ calls: [{ tool, args }] });

export function codeFixer(prompt: Prompt): StandInReply {
  const { answers } = currentTurn(prompt);
  const refused = answers.find(({ ok }) => !ok);
  if (refused) return `I cannot go on: ${errorOf(refused)}`;
  const resultsOf = (name: string): z.infer<typeof commandResult>[] =>
    answers.filter(({ tool }) => tool === name).map((answer) => commandResult.parse(resultOf(answer)));

  const [first, ...retests] = resultsOf('run_tests');
  if (first === undefined || answers.at(-1)?.tool === 'write_file') return call('run_tests');
  if (first.exitCode === 0) return 'The tests pass already.';
  const suspect = /^\s*not ok \d+ - (\w+)/m.exec(first.stdout)?.[1];
  if (suspect === undefined) return 'The output names no failing test.';

  const [found] = resultsOf('find_text');
  if (found === undefined) return call('find_text', { text: `function ${suspect}(` });
  const path = /^\.\/([^:]+):/.exec(found.stdout)?.[1];
  if (path === undefined) return `There is no function ${suspect}.`;
  const [source] = resultsOf('read_file');
  if (source === undefined) return call('read_file', { path });

  const repairs = repairsOf(source.stdout, suspect);
  if (retests.at(-1)?.exitCode === 0)
    return `In ${suspect} (${path}), ${repairs[retests.length - 1]?.change}.`;
  const next = repairs[retests.length];
  return next ? call('write_file', { path, content: next.content }) : `I found no repair for ${suspect}.`;
}

function repairsOf(source: string, name: string): { change: string; content: string }[] {
  const start = source.indexOf(`function ${name}(`);
  const body = source.slice(start, source.indexOf('\n}', start));
  return [...body.matchAll(/(?<= )(?:[<>]=?|[+-])(?= )/g)].map(({ 0: slip, index }) => ({
    change: `I changed ${slip} to ${SLIPS[slip]}`,
    content: `${source.slice(0, start + index)}${SLIPS[slip]}${source.slice(start + index + slip.length)}`,
  }));
}
