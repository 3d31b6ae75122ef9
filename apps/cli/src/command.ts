import type { Command } from 'commander';
import type { z } from 'zod';
import { describeIssues, UserError } from '@belay/contracts';

export interface JsonOption {
  readonly json?: boolean;
}

/** Adds a command that takes `--json`, as all do. */
export function addCommand(parent: Command, name: string, description: string): Command {
  return parent.command(name).description(description).option('--json', 'print only JSON on stdout');
}

/** Checks arguments as the server would, before anything is started for them. */
export function checked<Value>(what: string, schema: z.ZodType<Value>, given: unknown): Value {
  const parsed = schema.safeParse(given);
  if (parsed.success) return parsed.data;
  throw new UserError(`The ${what} is not valid: ${describeIssues(parsed.error)}.`);
}
