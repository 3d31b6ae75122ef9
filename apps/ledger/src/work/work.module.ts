import { WakeupIndex } from '@belay/projections';
import { Module } from '@nestjs/common';
import { AdmissionModule } from '../admission/admission.module.ts';
import { Admission } from '../admission/admission.ts';
import { ControlModule } from '../control/control.module.ts';
import { Control } from '../control/control.ts';
import { ConversationsModule } from '../conversations/conversations.module.ts';
import { Conversations } from '../conversations/conversations.ts';
import { Memories } from '../memory/memories.ts';
import { MemoryModule } from '../memory/memory.module.ts';
import { RunsModule } from '../runs/runs.module.ts';
import { Runs } from '../runs/runs.ts';
import { Successors } from '../runs/successors.ts';
import { CLOCK, LOG } from '../store/store.module.ts';
import { provide } from '../wiring.ts';
import { Claims } from './claims.ts';
import { OwnCalls } from './own-calls.ts';
import { PendingCalls } from './pending-calls.ts';
import { Settlements } from './settlements.ts';
import { SharedReviews } from './shared-reviews.ts';
import { Names } from '../store/names.ts';

const providers = [
  provide(Claims, Runs, Control, Successors, Conversations),
  provide(Settlements, CLOCK, Runs, WakeupIndex),
  provide(SharedReviews, LOG, Runs, Names),
  provide(PendingCalls, Runs, Admission),
  provide(OwnCalls, {
    runs: Runs,
    claims: Claims,
    admission: Admission,
    memories: Memories,
    pendingCalls: PendingCalls,
  }),
];

@Module({
  imports: [AdmissionModule, ControlModule, ConversationsModule, MemoryModule, RunsModule],
  providers,
  exports: providers,
})
export class WorkModule {}
