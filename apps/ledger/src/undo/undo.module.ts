import { Module } from '@nestjs/common';
import { BudgetsModule } from '../budgets/budgets.module.ts';
import { Budgets } from '../budgets/budgets.ts';
import { ControlModule } from '../control/control.module.ts';
import { Control } from '../control/control.ts';
import { DefinitionApi } from '../definitions/definition-api.ts';
import { DefinitionsModule } from '../definitions/definitions.module.ts';
import { RunsModule } from '../runs/runs.module.ts';
import { Runs } from '../runs/runs.ts';
import { SequelsModule } from '../sequels/sequels.module.ts';
import { Sequels } from '../sequels/sequels.ts';
import { provide } from '../wiring.ts';
import { UndoApi } from './undo-api.ts';
import { UndoSteps } from './undo-steps.ts';

const providers = [
  provide(UndoApi, { runs: Runs, control: Control, definitions: DefinitionApi, sequels: Sequels }),
  provide(UndoSteps, Runs, Budgets, Sequels),
];

@Module({
  imports: [BudgetsModule, ControlModule, DefinitionsModule, RunsModule, SequelsModule],
  providers,
  exports: providers,
})
export class UndoModule {}
