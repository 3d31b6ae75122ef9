import { expect, it } from 'vitest';
import { createProgram } from './program.ts';

const leavesOf = (command) =>
  command.commands.length === 0 ? [command] : command.commands.flatMap(leavesOf);

it('gives every command --help and --json', () => {
  const program = createProgram('0.0.0');
  const commands = leavesOf(program);

  expect(commands.length).toBeGreaterThan(30);
  for (const command of commands)
    expect(command.helpInformation(), command.name()).toMatch(/--json[^]*--help/);
});
