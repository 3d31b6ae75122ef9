import { Module } from '@nestjs/common';
import { Background } from '../background.ts';
import { BudgetLine } from '../budgets/budget-line.ts';
import { BudgetsModule } from '../budgets/budgets.module.ts';
import { Budgets } from '../budgets/budgets.ts';
import { Control } from '../control/control.ts';
import { ControlModule } from '../control/control.module.ts';
import { ConversationsModule } from '../conversations/conversations.module.ts';
import { Fences } from '../conversations/fences.ts';
import { DispatchModule } from '../dispatch/dispatch.module.ts';
import { Dispatcher } from '../dispatch/dispatcher.ts';
import { RunsModule } from '../runs/runs.module.ts';
import { Runs } from '../runs/runs.ts';
import { Successors } from '../runs/successors.ts';
import { PLATFORM } from '../store/store.module.ts';
import { provide } from '../wiring.ts';
import { Claims } from './claims.ts';
import { SharedReviews } from './shared-reviews.ts';
import { WorkModule } from './work.module.ts';
import { WorkerApi } from './worker-api.ts';

const providers = [
  provide(
    WorkerApi,
    {
      platform: PLATFORM,
      background: Background,
      control: Control,
      runs: Runs,
      budgets: Budgets,
      budgetLine: BudgetLine,
      successors: Successors,
      sharedReviews: SharedReviews,
      claims: Claims,
      fences: Fences,
    },
    Dispatcher,
  ),
];

@Module({
  imports: [BudgetsModule, ControlModule, ConversationsModule, DispatchModule, RunsModule, WorkModule],
  providers,
  exports: providers,
})
export class WorkerApiModule {}
