import { Views } from '@belay/projections';
import { Module } from '@nestjs/common';
import { ControlModule } from '../control/control.module.ts';
import { Control } from '../control/control.ts';
import { RunsModule } from '../runs/runs.module.ts';
import { Runs } from '../runs/runs.ts';
import { CLOCK, LOG } from '../store/store.module.ts';
import { provide } from '../wiring.ts';
import { BudgetApi } from './budget-api.ts';
import { Budgets } from './budgets.ts';

const providers = [provide(Budgets, LOG, Runs, Control), provide(BudgetApi, Control, Views, CLOCK)];

@Module({ imports: [ControlModule, RunsModule], providers, exports: providers })
export class BudgetsModule {}
