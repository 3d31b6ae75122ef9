import { Module } from '@nestjs/common';
import { MaskingModule } from '../masking/masking.module.ts';
import { Masks } from '../masking/masks.ts';
import { RunsModule } from '../runs/runs.module.ts';
import { Runs } from '../runs/runs.ts';
import { LOG, LOOKUPS } from '../store/store.module.ts';
import { provide } from '../wiring.ts';
import { BusinessOutcomes } from './outcomes.ts';
import { Names } from '../store/names.ts';

const providers = [provide(BusinessOutcomes, LOG, Runs, LOOKUPS, Names, Masks)];

@Module({ imports: [MaskingModule, RunsModule], providers, exports: providers })
export class BusinessOutcomesModule {}
