import { LOG } from '../store/store.module.ts';
import { WakeupIndex } from '@belay/projections';
import { Module } from '@nestjs/common';
import { ControlModule } from '../control/control.module.ts';
import { Control } from '../control/control.ts';
import { RunsModule } from '../runs/runs.module.ts';
import { Runs } from '../runs/runs.ts';
import { provide } from '../wiring.ts';
import { KeyApi } from './key-api.ts';
import { LastUses } from './last-uses.ts';

const providers = [
  provide(LastUses, LOG),
  provide(KeyApi, { index: WakeupIndex, control: Control, runs: Runs, uses: LastUses }),
];

@Module({ imports: [ControlModule, RunsModule], providers, exports: providers })
export class KeysModule {}
