import { WakeupIndex } from '@belay/projections';
import { Module } from '@nestjs/common';
import { ControlModule } from '../control/control.module.ts';
import { Control } from '../control/control.ts';
import { CatalogModule } from '../definitions/catalog.module.ts';
import { Catalog } from '../definitions/catalog.ts';
import { DispatchModule } from '../dispatch/dispatch.module.ts';
import { Ownership } from '../dispatch/ownership.ts';
import { Messages } from '../queues/messages.ts';
import { QueuesModule } from '../queues/queues.module.ts';
import { RunsModule } from '../runs/runs.module.ts';
import { Runs } from '../runs/runs.ts';
import { LOOKUPS, PLATFORM } from '../store/store.module.ts';
import { TriggersModule } from '../triggers/triggers.module.ts';
import { Triggers } from '../triggers/triggers.ts';
import { provide } from '../wiring.ts';
import { ErasureModule } from './erasure.module.ts';
import { Erasures } from './erasures.ts';
import { Expiry } from './expiry.ts';
import { RunFinder } from './finder.ts';
import { LegalHolds } from './legal-holds.ts';
import { Retention } from './retention.ts';
import { Stopper } from './stopper.ts';

const providers = [
  provide(Expiry, {
    catalog: Catalog,
    control: Control,
    runs: Runs,
    messages: Messages,
    finder: RunFinder,
    stopper: Stopper,
    legalHolds: LegalHolds,
  }),
  provide(Retention, {
    platform: PLATFORM,
    index: WakeupIndex,
    ownership: Ownership,
    triggers: Triggers,
    lookups: LOOKUPS,
    catalog: Catalog,
    expiry: Expiry,
    erasures: Erasures,
  }),
];

@Module({
  imports: [
    CatalogModule,
    ControlModule,
    DispatchModule,
    ErasureModule,
    QueuesModule,
    RunsModule,
    TriggersModule,
  ],
  providers,
  exports: providers,
})
export class RetentionModule {}
