import type { Intent, JsonObject, Prompt } from '../../contracts/src/index.js';
import type { BelayClient } from './client/belay-client.js';
import type { Trajectory } from './client/types.js';
import type { ToolContext } from './define-tool.js';
import type { StandIn, StandInReply } from './stand-in.js';
export type ToolDouble = (args: JsonObject, context: ToolContext) => unknown;
export interface TestRuntimeOptions {
    readonly definitions?: string;
    readonly model: StandIn | readonly StandInReply[];
    readonly tools?: Readonly<Record<string, ToolDouble>>;
    readonly env?: Readonly<Record<string, string>>;
}
export interface TestRuntime {
    readonly client: BelayClient;
    readonly prompts: readonly Prompt[];
    run(intent: Intent): Promise<Trajectory>;
    settled(runId: string): Promise<Trajectory>;
    stop(): Promise<void>;
}
export declare function startTestRuntime(options: TestRuntimeOptions): Promise<TestRuntime>;
