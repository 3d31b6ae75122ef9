import { BudgetsController } from '../budgets/budgets.controller.ts';
import { BudgetsModule } from '../budgets/budgets.module.ts';
import { ReplayController } from '../evidence/evidence.controller.ts';
import { EvidenceModule } from '../evidence/evidence.module.ts';
import { ListsController, ProjectionsController } from '../projections/projections.controller.ts';
import { ProjectionsModule } from '../projections/projections.module.ts';
import type { Role } from './role.ts';

/** Lists, users' projections and replay. */
export const PROJECTOR_ROLE: Role = {
  imports: [BudgetsModule, EvidenceModule, ProjectionsModule],
  controllers: [BudgetsController, ListsController, ProjectionsController, ReplayController],
};
