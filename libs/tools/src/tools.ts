import type { CommandRun, JsonObject, ToolOutcome, ToolSpec, Workspace } from '@belay/contracts';

export interface Invocation {
  readonly args: JsonObject;
  /** For a code tool's schema to parse, where `args` already hold defaults or what it made of these. */
  readonly given?: JsonObject;
  /** Set where `args` are what that schema made. */
  readonly parsed?: boolean;
  readonly runId: string;
  readonly callId: string;
  /** From 1. */
  readonly attempt: number;
  /** The same on every attempt at one call. */
  readonly idempotencyKey: string;
  /** Where a command runs. */
  readonly workspace?: Workspace;
  readonly earlierCommands?: readonly CommandRun[];
  /** Set for the definition's own reads, which may change nothing whatever the tool says. */
  readonly readOnly?: boolean;
  /** Set where the ledger will mask the result, so that no trace may hold it as it came. */
  readonly masked?: boolean | undefined;
  /** Fires at the time-out or when the run ends. Its reason is an Error that says which. */
  readonly signal: AbortSignal;
  /** Until this fires, a request to another system stays open for a late reply. Default `signal`. */
  readonly hangUp?: AbortSignal | undefined;
}

export interface Tools {
  /**
   * Makes exactly one attempt, and never throws. Answers as soon as `signal` fires, even if the tool goes on;
   * should the tool then still succeed, or reply before `hangUp`, `onLate` gets its outcome. If `signal` stops it
   * before `hangUp`, `onLate` gets the first answer again, since no reply can come any more.
   * Outcomes hold no secret.
   */
  perform(
    tool: ToolSpec,
    invocation: Invocation,
    onLate?: (outcome: ToolOutcome) => void,
  ): Promise<ToolOutcome>;
  close(): Promise<void>;
}
