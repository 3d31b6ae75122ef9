import { Module } from '@nestjs/common';
import { QueuesModule } from '../queues/queues.module.ts';
import { Queues } from '../queues/queues.ts';
import { RunsModule } from '../runs/runs.module.ts';
import { Runs } from '../runs/runs.ts';
import { LOG, PLATFORM } from '../store/store.module.ts';
import { provide } from '../wiring.ts';
import { Conversations } from './conversations.ts';
import { Fences } from './fences.ts';

const providers = [provide(Conversations, Runs, Queues, PLATFORM), provide(Fences, LOG, Runs, Conversations)];

@Module({ imports: [QueuesModule, RunsModule], providers, exports: providers })
export class ConversationsModule {}
