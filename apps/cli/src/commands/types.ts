import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import type { Command } from 'commander';
import { messageOf, UserError } from '@belay/contracts';
import { addCommand, type JsonOption } from '../command.ts';
import { NegativeResult } from '../exit.ts';
import { print, printJson, printNote } from '../terminal/output.ts';
import { safeLine } from '../terminal/safe-text.ts';
import { count } from '../views/format.ts';
import { DIR_HELP, load, tally } from './definitions.ts';

interface Options extends JsonOption {
  readonly out: string;
}

export function addTypes(program: Command): void {
  addCommand(program, 'types', "write TypeScript types for the agents' input and output")
    .argument('[dir]', DIR_HELP)
    .option('--out <file>', 'where to write them', 'belay-agents.d.ts')
    .action(writeTypes);
}

async function writeTypes(given: string | undefined, { out, json }: Options): Promise<void> {
  const { bundle, problems, lines } = await load(given);
  for (const line of lines) printNote(line);
  if (!bundle) throw new NegativeResult(`No types were written: the folder has ${tally(problems)}.`);
  const { declarationsOf, DECLARATIONS_HEADER } = await import('../folder-reading.ts');
  // An outside client's runs are started by its calls, not by intents.
  const agents = bundle.definitions.filter(({ driver }) => driver !== 'mcp_external');
  const file = resolve(out);
  try {
    if (existsSync(file) && !readFileSync(file, 'utf8').includes(DECLARATIONS_HEADER))
      throw new Error('it exists, and `belay types` did not write it');
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, declarationsOf(agents));
  } catch (error) {
    throw new UserError(`${out} cannot be written: ${messageOf(error)}.`);
  }
  if (json) printJson({ file, definitions: agents.map(({ name }) => name) });
  else print(safeLine(`Wrote the types of ${count(agents.length, 'agent')} to ${out}.`));
}
