import { Module } from '@nestjs/common';
import { AdmissionModule } from '../admission/admission.module.ts';
import { Admission } from '../admission/admission.ts';
import { QueuesModule } from '../queues/queues.module.ts';
import { Queues } from '../queues/queues.ts';
import { RunsModule } from '../runs/runs.module.ts';
import { Runs } from '../runs/runs.ts';
import { LOG, PLATFORM } from '../store/store.module.ts';
import { provide } from '../wiring.ts';
import { ThreadApi } from './thread-api.ts';
import { Names } from '../store/names.ts';

const providers = [
  provide(ThreadApi, {
    platform: PLATFORM,
    log: LOG,
    names: Names,
    runs: Runs,
    queues: Queues,
    admission: Admission,
  }),
];

@Module({ imports: [AdmissionModule, QueuesModule, RunsModule], providers, exports: providers })
export class ThreadsModule {}
