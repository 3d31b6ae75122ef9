import { resolve } from 'node:path';
import type { Command } from 'commander';
import { addCommand, type JsonOption } from '../command.ts';
import { scaffold } from '../init/scaffold.ts';
import { print, printJson } from '../terminal/output.ts';
import { safeLine } from '../terminal/safe-text.ts';

export function addInit(program: Command): void {
  addCommand(program, 'init', 'make a definitions folder with a first agent; overwrites nothing')
    .argument('[dir]', 'the project folder', '.')
    .action(init);
}

function init(given: string, { json }: JsonOption): void {
  const dir = resolve(given);
  const files = scaffold(dir);
  if (json) return printJson({ dir, files });
  const where = dir === process.cwd() ? '' : ` in ${safeLine(given)}`;
  print(
    ...files.map(({ path, action }) => `${action.padEnd(8)} ${path}`),
    '',
    `Next${where}: belay run assistant hello`,
    'A stand-in script answers until you copy .env.example to .env and name a model there.',
  );
}
