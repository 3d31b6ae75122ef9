// The types of `belay-harness/testing`. Its code starts the services, so it lives with the command line.
import type { Intent, JsonObject, Prompt } from '@belay/contracts';
import type { BelayClient } from './client/belay-client.ts';
import type { Trajectory } from './client/types.ts';
import type { ToolContext } from './define-tool.ts';
import type { StandIn, StandInReply } from './stand-in.ts';

/** Answers in a tool's place, after the guard has allowed the call. It may throw, as a tool may. */
export type ToolDouble = (args: JsonObject, context: ToolContext) => unknown;

export interface TestRuntimeOptions {
  /** The definitions folder. Default `./definitions`. */
  readonly definitions?: string;
  /** Answers for every model: a function of the prompt, or replies to give in turn. */
  readonly model: StandIn | readonly StandInReply[];
  /** By tool name. A tool that is not named here is really called. A `wait` tool that is named answers at once. */
  readonly tools?: Readonly<Record<string, ToolDouble>>;
  /** The only variables that the folder's `${VAR}` and `secret()` see. */
  readonly env?: Readonly<Record<string, string>>;
}

export interface TestRuntime {
  /** Holds the admin key: decide approvals, read budgets and place halts with it. */
  readonly client: BelayClient;
  /** Every prompt that the model was given. */
  readonly prompts: readonly Prompt[];
  /** Starts a run, and gives its trajectory once it has ended, or waits for a person, a signal or a time. */
  run(intent: Intent): Promise<Trajectory>;
  /** The same for a run that has begun, such as after a decision or a signal. */
  settled(runId: string): Promise<Trajectory>;
  /** Stops the services and deletes their data. */
  stop(): Promise<void>;
}

/** Starts all five services in this process, on a temporary store. It calls no model and sends no alert. */
export declare function startTestRuntime(options: TestRuntimeOptions): Promise<TestRuntime>;
