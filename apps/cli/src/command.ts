import type { Command } from 'commander';

export interface JsonOption {
  readonly json?: boolean;
}

/** Adds a command that takes `--json`, as all do. */
export function addCommand(parent: Command, name: string, description: string): Command {
  return parent.command(name).description(description).option('--json', 'print only JSON on stdout');
}
