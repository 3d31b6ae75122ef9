import { Module } from '@nestjs/common';
import { MaskingModule } from '../masking/masking.module.ts';
import { Masks } from '../masking/masks.ts';
import { RunsModule } from '../runs/runs.module.ts';
import { Runs } from '../runs/runs.ts';
import { LOG } from '../store/store.module.ts';
import { provide } from '../wiring.ts';
import { Signals } from './signals.ts';
import { Waits } from './waits.ts';
import { Names } from '../store/names.ts';

const providers = [provide(Waits, LOG, Runs, Names), provide(Signals, LOG, Waits, Names, Masks)];

@Module({ imports: [MaskingModule, RunsModule], providers, exports: providers })
export class WaitsModule {}
