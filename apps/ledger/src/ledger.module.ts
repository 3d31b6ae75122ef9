import { Module, type DynamicModule } from '@nestjs/common';
import { Ledger } from './ledger.ts';
import { AdminController } from './control/admin.controller.ts';
import { EvidenceController } from './evidence/evidence.controller.ts';
import { ProjectionsController } from './projections/projections.controller.ts';
import { RunsController } from './runs/runs.controller.ts';
import { TriggersController } from './triggers/triggers.controller.ts';
import { WorkersController } from './work/workers.controller.ts';

@Module({
  controllers: [
    WorkersController,
    RunsController,
    EvidenceController,
    AdminController,
    ProjectionsController,
    TriggersController,
  ],
})
export class LedgerModule {
  static register(ledger: Ledger): DynamicModule {
    return { module: LedgerModule, providers: [{ provide: Ledger, useValue: ledger }] };
  }
}
