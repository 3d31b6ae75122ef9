import { WakeupIndex } from '@belay/projections';
import { Module } from '@nestjs/common';
import { Background } from '../background.ts';
import { BudgetsModule } from '../budgets/budgets.module.ts';
import { Budgets } from '../budgets/budgets.ts';
import { CatalogModule } from '../definitions/catalog.module.ts';
import { Catalog } from '../definitions/catalog.ts';
import { MaskingModule } from '../masking/masking.module.ts';
import { Masks } from '../masking/masks.ts';
import { QueuesModule } from '../queues/queues.module.ts';
import { Turns } from '../queues/turns.ts';
import { RunsModule } from '../runs/runs.module.ts';
import { Runs } from '../runs/runs.ts';
import { Names } from '../store/names.ts';
import { LOG, LOOKUPS, OPTIONS, PLATFORM, PUBLIC_BUS } from '../store/store.module.ts';
import { Firings } from '../triggers/firings.ts';
import { TriggersModule } from '../triggers/triggers.module.ts';
import { provide } from '../wiring.ts';
import { ErasureApi } from './erasure-api.ts';
import { Erasures } from './erasures.ts';
import { RunFinder } from './finder.ts';
import { Latecomers } from './latecomers.ts';
import { LegalHoldApi } from './legal-hold-api.ts';
import { LegalHolds } from './legal-holds.ts';
import { Marker } from './marker.ts';
import { Remover } from './remover.ts';
import { Stopper } from './stopper.ts';
import { Targets } from './targets.ts';

const providers = [
  provide(RunFinder, LOG, LOOKUPS, Catalog, WakeupIndex, Masks),
  provide(Stopper, { runs: Runs, turns: Turns, budgets: Budgets, firings: Firings, finder: RunFinder }),
  provide(Targets, Runs, RunFinder),
  provide(LegalHolds, LOG, { options: OPTIONS, names: Names, finder: RunFinder }),
  provide(LegalHoldApi, { targets: Targets, finder: RunFinder, legalHolds: LegalHolds }),
  provide(Marker, LOG, Runs, LOOKUPS, Names),
  provide(Remover, LOG, { platform: PLATFORM, lookups: LOOKUPS, publicBus: PUBLIC_BUS }),
  provide(Erasures, LOG, {
    options: OPTIONS,
    index: WakeupIndex,
    background: Background,
    finder: RunFinder,
    stopper: Stopper,
    legalHolds: LegalHolds,
    marker: Marker,
    remover: Remover,
  }),
  provide(Latecomers, Runs, Erasures, Background),
  provide(ErasureApi, {
    runs: Runs,
    targets: Targets,
    legalHolds: LegalHolds,
    stopper: Stopper,
    erasures: Erasures,
  }),
];

@Module({
  imports: [BudgetsModule, CatalogModule, MaskingModule, QueuesModule, RunsModule, TriggersModule],
  providers,
  exports: providers,
})
export class ErasureModule {}
