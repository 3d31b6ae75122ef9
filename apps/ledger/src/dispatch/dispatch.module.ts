import { WakeupIndex } from '@belay/projections';
import { Module } from '@nestjs/common';
import { AdmissionModule } from '../admission/admission.module.ts';
import { Capacity } from '../admission/capacity.ts';
import { Background } from '../background.ts';
import { BudgetLine } from '../budgets/budget-line.ts';
import { BudgetsModule } from '../budgets/budgets.module.ts';
import { Budgets } from '../budgets/budgets.ts';
import { ControlModule } from '../control/control.module.ts';
import { Control } from '../control/control.ts';
import { ConversationsModule } from '../conversations/conversations.module.ts';
import { Conversations } from '../conversations/conversations.ts';
import { ErasureModule } from '../erasure/erasure.module.ts';
import { Erasures } from '../erasure/erasures.ts';
import { Memories } from '../memory/memories.ts';
import { MemoryModule } from '../memory/memory.module.ts';
import { Messages } from '../queues/messages.ts';
import { QueuesModule } from '../queues/queues.module.ts';
import { Slots } from '../queues/slots.ts';
import { Turns } from '../queues/turns.ts';
import { RunsModule } from '../runs/runs.module.ts';
import { Runs } from '../runs/runs.ts';
import { SequelsModule } from '../sequels/sequels.module.ts';
import { Sequels } from '../sequels/sequels.ts';
import { PLATFORM } from '../store/store.module.ts';
import { TriggersModule } from '../triggers/triggers.module.ts';
import { Triggers } from '../triggers/triggers.ts';
import { UndoSteps } from '../undo/undo-steps.ts';
import { UndoModule } from '../undo/undo.module.ts';
import { WaitsModule } from '../waits/waits.module.ts';
import { Waits } from '../waits/waits.ts';
import { provide } from '../wiring.ts';
import { Claims } from '../work/claims.ts';
import { OwnCalls } from '../work/own-calls.ts';
import { PendingCalls } from '../work/pending-calls.ts';
import { Settlements } from '../work/settlements.ts';
import { WorkModule } from '../work/work.module.ts';
import { Dispatcher } from './dispatcher.ts';
import { InternalTasks } from './internal-tasks.ts';
import { Ownership } from './ownership.ts';
import { Sweeper } from './sweeper.ts';

const providers = [
  provide(Ownership, PLATFORM, WakeupIndex),
  provide(InternalTasks, {
    platform: PLATFORM,
    control: Control,
    runs: Runs,
    turns: Turns,
    messages: Messages,
    slots: Slots,
    budgetLine: BudgetLine,
    settlements: Settlements,
    memories: Memories,
    pendingCalls: PendingCalls,
    sequels: Sequels,
    undoSteps: UndoSteps,
    waits: Waits,
    conversations: Conversations,
    ownCalls: OwnCalls,
  }),
  provide(Dispatcher, {
    platform: PLATFORM,
    ownership: Ownership,
    background: Background,
    control: Control,
    runs: Runs,
    turns: Turns,
    messages: Messages,
    slots: Slots,
    budgets: Budgets,
    budgetLine: BudgetLine,
    settlements: Settlements,
    claims: Claims,
    ownCalls: OwnCalls,
    internalTasks: InternalTasks,
    undoSteps: UndoSteps,
    waits: Waits,
  }),
  provide(
    Sweeper,
    {
      platform: PLATFORM,
      index: WakeupIndex,
      ownership: Ownership,
      control: Control,
      budgets: Budgets,
      capacity: Capacity,
      erasures: Erasures,
      waits: Waits,
    },
    Dispatcher,
    Triggers,
  ),
];

@Module({
  imports: [
    AdmissionModule,
    BudgetsModule,
    ControlModule,
    ConversationsModule,
    ErasureModule,
    MemoryModule,
    QueuesModule,
    RunsModule,
    SequelsModule,
    TriggersModule,
    UndoModule,
    WaitsModule,
    WorkModule,
  ],
  providers,
  exports: providers,
})
export class DispatchModule {}
