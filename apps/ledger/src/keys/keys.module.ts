import { WakeupIndex } from '@belay/projections';
import { Module } from '@nestjs/common';
import { ControlModule } from '../control/control.module.ts';
import { Control } from '../control/control.ts';
import { RunsModule } from '../runs/runs.module.ts';
import { Runs } from '../runs/runs.ts';
import { provide } from '../wiring.ts';
import { KeyApi } from './key-api.ts';

const providers = [provide(KeyApi, { index: WakeupIndex, control: Control, runs: Runs })];

@Module({ imports: [ControlModule, RunsModule], providers, exports: providers })
export class KeysModule {}
