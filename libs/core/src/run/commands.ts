import type {
  Actor,
  Allowance,
  ApprovalDecision,
  Assignment,
  AttachmentRef,
  BusinessOutcome,
  ClaimCall,
  ClaimModel,
  EarlierCall,
  GiveUp,
  Hold,
  Intent,
  Json,
  ModelCall,
  Note,
  Parent,
  Precedent,
  RecordAnswer,
  RecordCheckedAnswer,
  RecordCompaction,
  RecordOutcome,
  RecordRead,
  ResultOf,
  Retake,
  Summary,
  UndoTerms,
  Verdict,
} from '@belay/contracts';
import type { StepUndo } from '../undo/steps.ts';
import type { Fork } from './fork.ts';
import type { NoteChildUndo, RecordSequel, RequestSequel } from './sequels.ts';

/** A verdict after the ledger has tried to reserve what it spends. */
export interface FundedVerdict extends Verdict {
  readonly holds: readonly Hold[];
  /** The budget that had too little left, and the sentence that says so. */
  readonly exhausted?: { readonly budget: string; readonly reason: string };
  /** Another run that holds this very review already. */
  readonly sharedWith?: string;
}

export interface FoundSignal {
  readonly id: string;
  readonly by: string;
  readonly receivedAt: string;
  readonly data: Json;
  /** It came while the call waited, and so answers it even if it has answered another call of the run. */
  readonly isOwed: boolean;
}

export type RunCommand =
  | {
      readonly type: 'start';
      readonly intent: Intent & { id: string };
      /** The intent's, once they are stored. */
      readonly attachments?: readonly AttachmentRef[] | undefined;
      readonly actor: Actor;
      readonly parent?: Parent;
      readonly allowance?: Allowance;
      readonly memoryKey?: string;
      readonly subject?: string | undefined;
      readonly traceparent?: string;
      readonly fork?: Fork;
      /** The version that a fork asks for. Any other run gets the live one, or its side's. */
      readonly version?: number;
      readonly rollout?: Assignment | undefined;
      readonly reviewWrites?: boolean;
      readonly resultOf?: ResultOf;
      readonly undoOf?: string;
      readonly undo?: UndoTerms;
      readonly retryOf?: string;
      readonly precedents?: Precedent[] | undefined;
      readonly signalIds?: readonly string[] | undefined;
      /** What an outside client asks for, already screened. */
      readonly call?: ModelCall;
    }
  | {
      readonly type: 'start_turn';
      readonly rolledBack?: readonly number[];
      readonly after: string | null;
      readonly pending?: readonly EarlierCall[];
      readonly earlierDoubt?: boolean;
      readonly tainted?: boolean;
    }
  | ({ readonly type: 'claim_model'; readonly hold: Hold; readonly round: number } & ClaimModel)
  | { readonly type: 'take_slot'; readonly ticket: number; readonly rolledBack?: readonly number[] }
  | { readonly type: 'load_memory'; readonly notes: readonly Note[] }
  | {
      readonly type: 'choose_stage';
      readonly stage: string;
      readonly applies: boolean | { readonly error: string };
    }
  | ({ readonly type: 'record_compaction' } & RecordCompaction)
  | {
      readonly type: 'record_child';
      readonly callId: string;
      readonly child: Summary;
      /** It waits for the customer. */
      readonly confirm?: boolean;
      readonly inDoubt: boolean;
      readonly tainted?: boolean;
      readonly precedents?: Precedent[] | undefined;
      /** Until when one of its writes may still land. */
      readonly settlesAt?: number | undefined;
    }
  | { readonly type: 'record_business_outcome'; readonly outcome: BusinessOutcome; readonly by: string }
  | ({ readonly type: 'retake' } & Retake)
  | { readonly type: 'await_budget'; readonly step: number; readonly round: number; readonly amount: string }
  | { readonly type: 'end_budget_wait'; readonly round: number }
  | { readonly type: 'deny_model'; readonly step: number; readonly reason: string }
  | ({ readonly type: 'record_answer' } & RecordAnswer)
  | ({ readonly type: 'record_checked_answer' } & RecordCheckedAnswer)
  | ({ readonly type: 'record_read' } & RecordRead)
  | {
      readonly type: 'record_verdicts';
      readonly verdicts: readonly FundedVerdict[];
      /** They count only if this is still the run's last `seq`, since any later event gives up its fence. */
      readonly fencedAt?: number | undefined;
    }
  | ({
      readonly type: 'decide_approval';
      readonly approvalId: string;
      readonly actor: Actor;
      readonly requestId?: string;
      /** What the guard would make of `args`, as far as can be told without new lookups. */
      readonly editVerdict?: Pick<Verdict, 'result' | 'reason' | 'args' | 'quorums' | 'confirm'>;
      /** The actor owns the thread, and so speaks for its customer whoever began this turn. */
      readonly ownsThread?: boolean;
      /** The customer's later messages: the newest that is stored, and all that the ledger took into account. */
      readonly later?: { readonly newest: string | undefined; readonly known: readonly string[] };
    } & ApprovalDecision)
  /** The customer has written again in the thread of this run, or of its first ancestor. */
  | { readonly type: 'note_message'; readonly messageId: string }
  | ({ readonly type: 'claim_call' } & ClaimCall)
  /** `holds` pays for a success that `unpaidHolds` finds unpaid. */
  | ({
      readonly type: 'record_outcome';
      readonly holds?: readonly Hold[];
      /** The outcome's, once they are stored. */
      readonly attachments?: readonly AttachmentRef[] | undefined;
    } & RecordOutcome)
  /** The ledger has made sure that this attempt can no longer land. */
  | { readonly type: 'settle_call'; readonly callId: string; readonly attempt: number }
  /** What the ledger found for a call of a `wait` tool. Every signal that was stored by `lookedAt` has been considered. */
  | {
      readonly type: 'follow_wait';
      readonly callId: string;
      readonly key?: string | undefined;
      readonly lookedAt: number;
      readonly found?: FoundSignal | undefined;
    }
  /** `by` is the run whose model asks for it. */
  | { readonly type: 'withdraw_call'; readonly callId: string; readonly by: string }
  | { readonly type: 'withdraw_child'; readonly by: string }
  | {
      readonly type: 'record_result_turn';
      readonly callId: string;
      readonly closing: { readonly resultRunId: string } | { readonly error: string };
    }
  | { readonly type: 'lapse_grant'; readonly callId: string }
  | { readonly type: 'park'; readonly haltId: string; readonly reason: string }
  | { readonly type: 'unpark'; readonly haltId: string }
  | { readonly type: 'cancel'; readonly reason: string; readonly unlessEnded?: boolean | undefined }
  | ({ readonly type: 'give_up' } & GiveUp)
  | StepUndo
  | RequestSequel
  | RecordSequel
  | NoteChildUndo
  | { readonly type: 'tick' };

export type CommandOf<Type extends RunCommand['type']> = Extract<RunCommand, { type: Type }>;
