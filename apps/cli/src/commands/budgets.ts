import type { Command } from 'commander';
import { budgetPageQuery, type BudgetUse } from '@belay/contracts';
import { addCommand, checked, type JsonOption } from '../command.ts';
import { withLedger } from '../connection.ts';
import { printJson, printNote } from '../terminal/output.ts';
import { safeLine } from '../terminal/safe-text.ts';
import { printTable } from '../terminal/table.ts';

export function addBudgets(program: Command): void {
  addCommand(program, 'budgets', 'show what is used and left of each budget in its current window')
    .argument('[name]', 'only this budget')
    .option('--key <key>', 'only this budget key')
    .option('--order <order>', '`key` for by name, or `used` for the fullest first (default `key`)')
    .option('--limit <count>', 'how many budget keys of each budget to list (default 1000)')
    .option('--cursor <cursor>', 'go on from an earlier page')
    .action(list);
}

async function list(name: string | undefined, { json, ...filters }: JsonOption): Promise<void> {
  const query = checked('query', budgetPageQuery, { ...filters, name });
  const page = await withLedger(({ client }) => client.listBudgetPage(query));
  if (json) return printJson(page);
  printTable(
    ['BUDGET', 'KEY', 'PER', 'WINDOW', 'LIMIT', 'USED', 'REMAINING'],
    page.budgets.map(rowOf),
    'No budgets.',
  );
  if (page.nextCursor !== null) printNote(`There are more: add --cursor ${safeLine(page.nextCursor)}`);
}

function rowOf({ name, key, per, window, limit, used, remaining }: BudgetUse): string[] {
  return [name, key || '-', per, window, ...[limit, used, remaining].map(String)];
}
