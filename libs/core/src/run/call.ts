// One tool call, as a run's state holds it.
import type {
  Account,
  Hold,
  Json,
  JsonObject,
  OpenWait,
  Precedent,
  SourcedValue,
  Reviewers,
  Vote,
  ToolMessage,
  WaitingFor,
} from '@belay/contracts';

export type CallStatus = 'pending' | 'ok' | 'failed' | 'denied' | 'unknown';

export interface Reviewing extends Readonly<Omit<Reviewers, 'staffNext'>> {
  readonly is: 'reviewing';
  readonly approvalId: string;
  readonly expiresAt: number;
  readonly votes?: readonly Vote[] | undefined;
  /** The ids of the customer's messages that arrived while it waited. */
  readonly arrived?: readonly string[];
}

export type Phase =
  /** Waits for the guard, or for a lookup that the guard needs. */
  | { readonly is: 'checking' }
  | Reviewing
  | { readonly is: 'granted'; readonly readyAt: number; readonly lapsesAt: number }
  | { readonly is: 'running'; readonly deadline: number }
  /** The ledger performs it, so no executor can go missing. `waitingFor` is its child run's, or its own `wait`'s. */
  | {
      readonly is: 'delegated';
      readonly waitingFor: WaitingFor | null;
      readonly confirm?: true | undefined;
      readonly wait?: OpenWait;
    }
  | { readonly is: 'reconciling'; readonly readyAt: number }
  | { readonly is: 'uncertain'; readonly approvalId: string }
  /** A person has said `retry`, and the earlier request may still land. */
  | { readonly is: 'settling'; readonly readyAt: number }
  /** Only between two events of one decision. A stored run never stays in this phase. */
  | { readonly is: 'deciding' }
  | {
      readonly is: 'answered';
      readonly status: CallStatus;
      readonly result: Json;
      readonly message: ToolMessage;
      /** The question about its effect, while that outlives the run. */
      readonly approvalId?: string | undefined;
      /** It was answered with an error though it may have acted, so the same call again needs review. */
      readonly inDoubt?: boolean;
      /** The run's checks wait until its request can no longer land. */
      readonly delaysChecks?: true;
    };

export interface Attempt {
  readonly tool: string;
  readonly claimant: string;
  readonly idempotencyKey: string | undefined;
  /** When it was claimed, or when its child run ended with a write that may still land. */
  readonly since: number;
  readonly deadline: number;
  /** Until when a write of its child run may still land. */
  readonly settlesAt?: number;
  /** The call's holds when it was claimed. */
  readonly holds: readonly Hold[];
  /** The holds that pay for it if it succeeded after being ruled out, when its first holds were already given up. */
  readonly lateHolds?: readonly Hold[];
  /** `ruled_out`: it was unknown until a reconciler or a person found no effect, or it was only a read. */
  readonly fate: 'running' | 'ok' | 'failed' | 'unknown' | 'ruled_out';
  /** It only parsed the arguments, so it counts as no try. */
  readonly unstarted?: true;
  /** The tool replied, with an error that leaves its effect unknown. Nothing more of it can land. */
  readonly finished?: true;
  /** Its executor listened until it could no longer land, and no reply came. */
  readonly unanswered?: true;
}

export type Lookup =
  | { readonly ok: true; readonly result: Json; readonly shown?: Json }
  | { readonly ok: false; readonly error: string };

export interface Person {
  readonly keyId: string | undefined;
  readonly person?: Account | undefined;
  readonly names: readonly string[];
}

/** It holds only for these arguments. */
export interface Consent {
  readonly args: JsonObject;
  readonly by: string;
}

export interface Call {
  readonly callId: string;
  /** The tool that the model named, or its fallback. */
  readonly tool: string;
  readonly isFallback: boolean;
  /** What it was before each fallback. */
  readonly replaced?: readonly { readonly tool: string; readonly args: JsonObject }[];
  /** As proposed, or as an approver edited them. */
  readonly args: JsonObject;
  /** With bound arguments and defaults filled in: what the last verdict was about, and what the tool gets. */
  readonly judgedArgs: JsonObject;
  /** Where the last verdict found the values of its `grounded` arguments. */
  readonly sources?: SourcedValue[] | undefined;
  readonly phase: Phase;
  /** Counts trips through the guard, so that a verdict or lookup for an earlier one is known as stale. */
  readonly round: number;
  /** The lookups that the guard has asked for in this round. */
  readonly needs: readonly string[];
  readonly lookups: Readonly<Record<string, Lookup>>;
  readonly approval: (Consent & { readonly votes?: readonly Vote[] }) | undefined;
  /** The customer's. */
  readonly confirmation?: Consent;
  /** Whoever last edited it under `separate`, and so asked for it. */
  readonly editor?: Person & { readonly tool: string };
  /** Who made the last edit and what it replaced, until someone decides on the call again. */
  readonly edit?: {
    readonly by: string;
    readonly before: Pick<Call, 'args' | 'judgedArgs' | 'parsed' | 'editor' | 'notices'>;
  };
  /** Why the last edit was undone. Nobody has approved what is left. */
  readonly undone?: string;
  readonly rejection?: Pick<Precedent, 'fate' | 'note'>;
  /** A success that was learnt of after the call had its answer. */
  readonly lateResult?: { readonly result: Json };
  /** Another run made it, and started these child runs. */
  readonly inherited?: { readonly children: readonly string[] };
  /** It no longer holds its step, and the model has read `message` in place of its answer. */
  readonly background?: { readonly step: number; readonly message: ToolMessage; readonly closed?: true };
  readonly withdrawn?: true;
  /** It stands for this earlier call while an undo finds out whether that took effect, and is never made. */
  readonly settles?: string;
  /** What its child run handed back. */
  readonly precedents?: readonly Precedent[];
  /** What a code tool's schema made of the arguments. From then on, these are judged. */
  readonly parsed?: { readonly given: JsonObject; readonly args: JsonObject };
  readonly holds: readonly Hold[];
  readonly attempts: readonly Attempt[];
  /** How many of the attempts can no longer take effect. */
  readonly settled: number;
  /** Counts requests to the reconciler, so that a reading for an earlier one is known as stale. */
  readonly readings: number;
  /** What the model is told along with the answer. */
  readonly notices: readonly string[];
}
