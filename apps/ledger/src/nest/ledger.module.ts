import { Module, type DynamicModule } from '@nestjs/common';
import { Ledger } from '../ledger.ts';
import { AdminController } from './admin.controller.ts';
import { EvidenceController } from './evidence.controller.ts';
import { ProjectionsController } from './projections.controller.ts';
import { RunsController } from './runs.controller.ts';
import { TriggersController } from './triggers.controller.ts';
import { WorkersController } from './workers.controller.ts';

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
