import type { Platform } from '@belay/service';
import { Module } from '@nestjs/common';
import { ControlModule } from '../control/control.module.ts';
import { Control } from '../control/control.ts';
import { DefinitionApi } from '../definitions/definition-api.ts';
import { DefinitionsModule } from '../definitions/definitions.module.ts';
import type { LedgerOptions } from '../options.ts';
import { Messages } from '../queues/messages.ts';
import { QueuesModule } from '../queues/queues.module.ts';
import { Turns } from '../queues/turns.ts';
import { SidesModule } from '../rollouts/rollouts.module.ts';
import { Sides } from '../rollouts/sides.ts';
import { RunsModule } from '../runs/runs.module.ts';
import { Runs } from '../runs/runs.ts';
import { OPTIONS, PLATFORM, TRACER } from '../store/store.module.ts';
import { provide } from '../wiring.ts';
import { Admission } from './admission.ts';
import { Capacity } from './capacity.ts';
import { Pace } from './pace.ts';
import { Names } from '../store/names.ts';

const providers = [
  provide(
    Admission,
    {
      definitions: DefinitionApi,
      names: Names,
      runs: Runs,
      sides: Sides,
      turns: Turns,
      messages: Messages,
      control: Control,
    },
    TRACER,
  ),
  {
    provide: Capacity,
    inject: [Runs, OPTIONS, PLATFORM],
    useFactory(runs: Runs, options: LedgerOptions, platform: Platform): Capacity {
      const capacity = new Capacity(options.mostActiveRuns, new Pace(platform));
      runs.onCommit((before, { state }) => capacity.notice(before, state));
      return capacity;
    },
  },
];

@Module({
  imports: [ControlModule, DefinitionsModule, QueuesModule, RunsModule, SidesModule],
  providers,
  exports: providers,
})
export class AdmissionModule {}
