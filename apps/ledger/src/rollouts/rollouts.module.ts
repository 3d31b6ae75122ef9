import { Views } from '@belay/projections';
import { Module } from '@nestjs/common';
import { CatalogModule } from '../definitions/catalog.module.ts';
import { Catalog } from '../definitions/catalog.ts';
import { Queues } from '../queues/queues.ts';
import { QueuesModule } from '../queues/queues.module.ts';
import { RunsModule } from '../runs/runs.module.ts';
import { Runs } from '../runs/runs.ts';
import { PLATFORM } from '../store/store.module.ts';
import { provide } from '../wiring.ts';
import { Rollouts } from './rollouts.ts';
import { Sides } from './sides.ts';

const sides = [provide(Sides, Catalog, Queues, Runs)];

@Module({ imports: [CatalogModule, QueuesModule, RunsModule], providers: sides, exports: sides })
export class SidesModule {}

const rollouts = [provide(Rollouts, PLATFORM, Catalog, Views)];

/** For the role `projector`, which has the counts. */
@Module({ imports: [CatalogModule], providers: rollouts, exports: rollouts })
export class RolloutsModule {}
