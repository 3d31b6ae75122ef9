import { WakeupIndex } from '@belay/projections';
import { Module } from '@nestjs/common';
import { AdmissionModule } from '../admission/admission.module.ts';
import { Admission } from '../admission/admission.ts';
import { Capacity } from '../admission/capacity.ts';
import { Background } from '../background.ts';
import { ControlModule } from '../control/control.module.ts';
import { Control } from '../control/control.ts';
import { CatalogModule } from '../definitions/catalog.module.ts';
import { Catalog } from '../definitions/catalog.ts';
import { DefinitionApi } from '../definitions/definition-api.ts';
import { DefinitionsModule } from '../definitions/definitions.module.ts';
import { MaskingModule } from '../masking/masking.module.ts';
import { Masks } from '../masking/masks.ts';
import { QueueLimit } from '../queues/queue-limit.ts';
import { QueuesModule } from '../queues/queues.module.ts';
import { RunsModule } from '../runs/runs.module.ts';
import { Runs } from '../runs/runs.ts';
import { LOG, PLATFORM, PUBLIC_BUS } from '../store/store.module.ts';
import { provide } from '../wiring.ts';
import { Firings } from './firings.ts';
import { Repeats } from './repeats.ts';
import { Schedules } from './schedules.ts';
import { Subjects } from './subjects.ts';
import { Triggers } from './triggers.ts';
import { Names } from '../store/names.ts';

const providers = [
  provide(Repeats, Masks, Names, Runs),
  provide(Firings, LOG, {
    platform: PLATFORM,
    index: WakeupIndex,
    background: Background,
    catalog: Catalog,
    names: Names,
    repeats: Repeats,
    control: Control,
    admission: Admission,
    capacity: Capacity,
    queueLimit: QueueLimit,
  }),
  provide(
    Schedules,
    {
      platform: PLATFORM,
      index: WakeupIndex,
      catalog: Catalog,
      control: Control,
      definitions: DefinitionApi,
    },
    Firings,
  ),
  provide(
    Subjects,
    {
      platform: PLATFORM,
      index: WakeupIndex,
      catalog: Catalog,
      names: Names,
      repeats: Repeats,
      capacity: Capacity,
      queueLimit: QueueLimit,
    },
    Firings,
    PUBLIC_BUS,
  ),
  provide(Triggers, Firings, Schedules, Subjects),
];

@Module({
  imports: [
    AdmissionModule,
    CatalogModule,
    ControlModule,
    DefinitionsModule,
    MaskingModule,
    QueuesModule,
    RunsModule,
  ],
  providers,
  exports: providers,
})
export class TriggersModule {}
