import { Module } from '@nestjs/common';
import { ControlModule } from '../control/control.module.ts';
import { Control } from '../control/control.ts';
import { RunApiModule } from '../runs/run-api.module.ts';
import { RunApi } from '../runs/run-api.ts';
import { RunsModule } from '../runs/runs.module.ts';
import { Runs } from '../runs/runs.ts';
import { SequelsModule } from '../sequels/sequels.module.ts';
import { Sequels } from '../sequels/sequels.ts';
import { provide } from '../wiring.ts';
import { Retries } from './retries.ts';

const providers = [provide(Retries, { runs: Runs, runApi: RunApi, control: Control, sequels: Sequels })];

@Module({ imports: [ControlModule, RunApiModule, RunsModule, SequelsModule], providers, exports: providers })
export class RetriesModule {}
