import { Views } from '@belay/projections';
import { Module } from '@nestjs/common';
import { PLATFORM } from '../store/store.module.ts';
import { provide } from '../wiring.ts';
import { ProjectionApi } from './projection-api.ts';

const providers = [provide(ProjectionApi, PLATFORM, Views)];

@Module({ providers, exports: providers })
export class ProjectionsModule {}
