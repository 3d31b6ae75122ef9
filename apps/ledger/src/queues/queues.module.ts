import { Module } from '@nestjs/common';
import { ControlModule } from '../control/control.module.ts';
import { Control } from '../control/control.ts';
import { Catalog } from '../definitions/catalog.ts';
import { CatalogModule } from '../definitions/catalog.module.ts';
import type { LedgerOptions } from '../options.ts';
import { RunsModule } from '../runs/runs.module.ts';
import { Runs } from '../runs/runs.ts';
import { LOG, OPTIONS } from '../store/store.module.ts';
import { provide } from '../wiring.ts';
import { Messages } from './messages.ts';
import { MOST_QUEUED_RUNS, QueueLimit } from './queue-limit.ts';
import { Queues } from './queues.ts';
import { Slots } from './slots.ts';
import { Turns } from './turns.ts';
import { Names } from '../store/names.ts';

const providers = [
  provide(Queues, LOG, Names),
  provide(Turns, Queues, Runs, Control, Names, Catalog),
  provide(Messages, Queues, Runs),
  provide(Slots, Queues, Runs, Catalog),
  {
    provide: QueueLimit,
    inject: [Queues, Catalog, OPTIONS],
    useFactory: (queues: Queues, catalog: Catalog, options: LedgerOptions): QueueLimit =>
      new QueueLimit(queues, catalog, options.mostQueuedRuns ?? MOST_QUEUED_RUNS),
  },
];

@Module({ imports: [ControlModule, CatalogModule, RunsModule], providers, exports: providers })
export class QueuesModule {}
