import { budgetPage, budgetPageQuery } from '@belay/contracts';
import { LedgerClient } from '@belay/service';
import { Controller } from '@nestjs/common';
import { route, Serve, type Answer, type Call } from '../http/route.ts';

const LIST = route({
  name: 'listBudgets',
  summary: 'Show what is used and left of each budget in its current window',
  method: 'GET',
  path: '/api/budgets',
  access: 'introspection:read',
  global: true,
  query: budgetPageQuery,
  answer: budgetPage,
});

@Controller()
export class BudgetsController {
  constructor(private readonly ledger: LedgerClient) {}

  @Serve(LIST)
  list({ query }: Call<typeof LIST>): Answer<typeof LIST> {
    return this.ledger.ask('list_budgets', query);
  }
}
