import type { Command } from 'commander';
import type { BudgetUse } from '@belay/contracts';
import { addCommand, type JsonOption } from '../command.ts';
import { withLedger } from '../connection.ts';
import { printJson } from '../terminal/output.ts';
import { printTable } from '../terminal/table.ts';

export function addBudgets(program: Command): void {
  addCommand(program, 'budgets', 'show what is used and left of each budget in its current window')
    .argument('[name]', 'only this budget')
    .option('--key <key>', 'only this key, where each has the limit to itself')
    .action(list);
}

async function list(name: string | undefined, { json, key }: JsonOption & { key?: string }): Promise<void> {
  const budgets = await withLedger(({ client }) => client.listBudgets({ name, key }));
  if (json) return printJson({ budgets });
  printTable(
    ['BUDGET', 'KEY', 'PER', 'WINDOW', 'LIMIT', 'USED', 'REMAINING'],
    budgets.map(rowOf),
    'No budgets.',
  );
}

function rowOf({ name, key, per, window, limit, used, remaining }: BudgetUse): string[] {
  return [name, key || '-', per, window, ...[limit, used, remaining].map(String)];
}
