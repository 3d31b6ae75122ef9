import { Module } from '@nestjs/common';
import { RunsModule } from '../runs/runs.module.ts';
import { Runs } from '../runs/runs.ts';
import { LOG, LOOKUPS } from '../store/store.module.ts';
import { provide } from '../wiring.ts';
import { Outcomes } from './outcomes.ts';

const providers = [provide(Outcomes, LOG, Runs, LOOKUPS)];

@Module({ imports: [RunsModule], providers, exports: providers })
export class OutcomesModule {}
