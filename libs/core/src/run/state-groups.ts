// The parts of a run's state, by concern.
import type {
  Account,
  Assignment,
  BodyOf,
  Charge,
  Compaction,
  EarlierCall,
  Hold,
  Message,
  Note,
  OutputReading,
  Parent,
  Precedent,
  ResultOf,
  Stage,
  WaitingFor,
} from '@belay/contracts';
import type { Lookup } from './call.ts';

/** Who started the run, and on what terms. */
export interface Origin {
  readonly intentHash: string;
  readonly keyId?: string;
  readonly person?: Account;
  readonly onBehalfOf?: string;
  readonly parent?: Parent;
  readonly memoryKey?: string;
  readonly traceparent?: string;
  readonly use?: string;
  readonly reviewWrites?: true;
  readonly rollout?: Assignment;
  readonly resultOf?: ResultOf;
  /** What the run of that pending call has handed on. */
  readonly precedents?: readonly Precedent[];
}

/** What the prompt holds besides the conversation, and how it was made to fit. */
export interface ContextState {
  /** Each tool source as last read, and after how many steps. */
  readonly sources: Readonly<Record<string, Lookup & { readonly step: number }>>;
  readonly readOutage: ReadOutage | undefined;
  readonly notes: readonly Note[] | undefined;
  /** Context and notes as the model sees them. Apart from `messages`, since later runs of a thread load their own. */
  readonly briefing: Message | undefined;
  readonly compaction: Compaction | undefined;
  readonly compactions: number;
}

/** The last outage that a context source, a lookup or a check has met since the last model reply. */
export interface ReadOutage extends Pick<BodyOf<'read_failed'>, 'purpose' | 'name' | 'error'> {
  readonly failures: number;
  readonly readyAt: number;
}

export interface BackgroundState {
  /** The calls that earlier turns left pending, as they stood when this turn began. */
  readonly earlier: readonly EarlierCall[];
  /** After the run's end: what its own pending calls wait for. */
  readonly waitingFor: WaitingFor | null;
}

export interface WorkflowState {
  readonly current: Stage | undefined;
  /** How many stages have been started or skipped. */
  readonly stagesPassed: number;
}

/** The model's last answer, and what the checks made of it. */
export interface ReviewState {
  /** The last reply, if it made no call and has not been sent back. */
  readonly answer: (OutputReading & { readonly text: string }) | undefined;
  readonly findings: ReadonlyMap<string, Finding>;
  /** The last step has had its correction, or ended a stage, so its checks are over. */
  readonly reviewed: boolean;
  /** The checks that failed when they were last made. */
  readonly unmet: readonly string[];
}

/** How a check came out at the last step. */
export interface Finding {
  readonly passed: boolean;
  readonly detail: string;
}

/** Which model is in use, and how the attempts at the next step have gone. */
export interface ModelState {
  readonly name: string;
  readonly endpoint?: string | undefined;
  /** Failed attempts at the next step, and when another may start. */
  readonly failures: number;
  readonly readyAt: number;
  /** Why the last of them failed. */
  readonly error: string | undefined;
  /** Those failures that count against the present model's `retry.attempts`. */
  readonly tries: number;
  readonly givenUp: readonly string[];
  /** Those of them that may come back. */
  readonly down: readonly ModelDown[];
}

/** A model that was set aside in an outage, and when it may be tried again. */
export interface ModelDown {
  readonly use: string;
  readonly until: number;
}

/** What model calls have reserved, and what is still to be charged. */
export interface BillingState {
  readonly claims: readonly ModelClaim[];
  /** Moves on with each model claim, wait and halt, so that a hold reserved before it and not claimed is known as unused. */
  readonly round: number;
  /** From when the run joins the line for its model's budget until it claims a call. */
  readonly wait: { readonly amount: string; readonly hasTurn: boolean } | undefined;
  readonly waits: number;
  /** The last step's charge, until its `cost` is recorded. */
  readonly unbilled: Charge | undefined;
}

export interface ModelClaim {
  readonly answerId: string;
  readonly hold: Hold;
  readonly deadline: number;
  readonly usd: number | undefined;
}

/** What the limits on calls, approvals and repetition are held against. */
export interface Counts {
  readonly toolCalls: number;
  readonly approvals: number;
  /** How many steps in a row have made the same calls and got the same answers. */
  readonly repeats: number;
  readonly warnedAtStep: number;
}

/** Time used toward `loop.timeout`. */
export interface ActiveTime {
  /** Not counting the stretch that began at `since`. */
  readonly ms: number;
  readonly since: number | undefined;
}
