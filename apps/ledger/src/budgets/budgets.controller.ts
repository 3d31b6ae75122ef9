import { controllerFor } from '@belay/service';
import { BudgetApi } from './budget-api.ts';

export const BudgetsController = controllerFor(BudgetApi, {
  list_budgets: (budgets, request) => budgets.list(request),
});
