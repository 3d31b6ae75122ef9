import { Module } from '@nestjs/common';
import { AdmissionModule } from '../admission/admission.module.ts';
import { Admission } from '../admission/admission.ts';
import { RunsModule } from '../runs/runs.module.ts';
import { Runs } from '../runs/runs.ts';
import { provide } from '../wiring.ts';
import { Sequels } from './sequels.ts';

const providers = [provide(Sequels, Runs, Admission)];

@Module({ imports: [AdmissionModule, RunsModule], providers, exports: providers })
export class SequelsModule {}
