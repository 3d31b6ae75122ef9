import { Views } from '@belay/projections';
import { Module } from '@nestjs/common';
import { Background } from '../background.ts';
import { ControlModule } from '../control/control.module.ts';
import { Control } from '../control/control.ts';
import { QueuesModule } from '../queues/queues.module.ts';
import { Queues } from '../queues/queues.ts';
import { RunsModule } from '../runs/runs.module.ts';
import { Runs } from '../runs/runs.ts';
import { CLOCK, LOG } from '../store/store.module.ts';
import { provide } from '../wiring.ts';
import { BudgetApi } from './budget-api.ts';
import { BudgetLine } from './budget-line.ts';
import { Budgets } from './budgets.ts';
import { Names } from '../store/names.ts';

const providers = [
  provide(Budgets, LOG, Runs, Control, Names),
  provide(BudgetLine, { background: Background, budgets: Budgets, queues: Queues, runs: Runs }),
];

@Module({ imports: [ControlModule, QueuesModule, RunsModule], providers, exports: providers })
export class BudgetsModule {}

const forLists = [provide(BudgetApi, Control, Views, CLOCK, Names)];

@Module({ imports: [ControlModule], providers: forLists, exports: forLists })
export class BudgetListModule {}
