import type { BudgetPage, BudgetUse } from '@belay/contracts';

/** A page holds some keys of each budget. This reads them all, and puts each budget's keys together. */
export async function allBudgets(readPage: (cursor?: string) => Promise<BudgetPage>): Promise<BudgetUse[]> {
  const byName = new Map<string, BudgetUse[]>();
  let cursor: string | undefined;
  do {
    const { budgets, nextCursor } = await readPage(cursor);
    for (const use of budgets) {
      const uses = byName.get(use.name) ?? [];
      uses.push(use);
      byName.set(use.name, uses);
    }
    cursor = nextCursor ?? undefined;
  } while (cursor);
  return [...byName.values()].flat();
}
