import { Command } from 'commander';
import { addServe } from './commands/serve.ts';
import { loadDotEnv } from './environment.ts';

export function createProgram(): Command {
  const program = new Command('belay').exitOverride().hook('preAction', loadDotEnv);
  addServe(program);
  return program;
}
