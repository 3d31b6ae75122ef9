import { Module } from '@nestjs/common';
import { AdmissionModule } from '../admission/admission.module.ts';
import { Admission } from '../admission/admission.ts';
import { Capacity } from '../admission/capacity.ts';
import { BudgetsModule } from '../budgets/budgets.module.ts';
import { Budgets } from '../budgets/budgets.ts';
import { ControlModule } from '../control/control.module.ts';
import { Control } from '../control/control.ts';
import { ConversationsModule } from '../conversations/conversations.module.ts';
import { Conversations } from '../conversations/conversations.ts';
import { Messages } from '../queues/messages.ts';
import { QueueLimit } from '../queues/queue-limit.ts';
import { QueuesModule } from '../queues/queues.module.ts';
import { PLATFORM, LOOKUPS } from '../store/store.module.ts';
import { provide } from '../wiring.ts';
import { RunApi } from './run-api.ts';
import { RunsModule } from './runs.module.ts';
import { Runs } from './runs.ts';
import { Successors } from './successors.ts';
import { Names } from '../store/names.ts';

const providers = [
  provide(RunApi, {
    platform: PLATFORM,
    lookups: LOOKUPS,
    control: Control,
    names: Names,
    runs: Runs,
    successors: Successors,
    conversations: Conversations,
    admission: Admission,
    capacity: Capacity,
    queueLimit: QueueLimit,
    messages: Messages,
    budgets: Budgets,
  }),
];

@Module({
  imports: [AdmissionModule, BudgetsModule, ControlModule, ConversationsModule, QueuesModule, RunsModule],
  providers,
  exports: providers,
})
export class RunApiModule {}
