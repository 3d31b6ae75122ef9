import type { z } from 'zod';
import { type ToolContext } from '../../contracts/src/index.js';
export type { ToolContext };
export interface ToolSettings<Input extends z.ZodObject> {
    readonly name: string;
    readonly description: string;
    readonly input: Input;
    readonly effect?: 'read' | 'idempotent' | 'write';
    readonly scope?: string;
    readonly timeout?: string;
    readonly settlesWithin?: string;
    readonly retry?: {
        readonly attempts: number;
    };
    readonly pool?: string;
    readonly failedWhen?: string;
    readonly ref?: string;
    readonly select?: string;
    readonly maxTokens?: number;
    readonly untrusted?: boolean | readonly string[];
    readonly fallback?: string;
    readonly reconcile?: {
        readonly tool: string;
        readonly args?: Readonly<Record<string, unknown>>;
        readonly happened: string;
    };
    readonly undo?: {
        readonly tool: string;
        readonly args?: Readonly<Record<string, unknown>>;
    };
}
export type ToolFunction<Input extends z.ZodObject, Result> = (args: z.output<Input>, context: ToolContext) => Result | Promise<Result>;
export type ToolOptions<Input extends z.ZodObject, Result> = ToolSettings<Input> & ({
    readonly execute: ToolFunction<Input, Result>;
    readonly run?: never;
} | {
    readonly run: ToolFunction<Input, Result>;
    readonly execute?: never;
});
export interface Tool<Input extends z.ZodObject = z.ZodObject, Result = unknown> extends ToolSettings<Input> {
    execute(args: z.output<Input>, context: ToolContext): Result | Promise<Result>;
}
export declare function defineTool<Input extends z.ZodObject, Result>(options: ToolOptions<Input, Result>): Tool<Input, Result>;
export declare class ToolError extends Error {
    readonly name: string;
    readonly transient: boolean;
    constructor(message: string, options?: {
        readonly transient?: boolean;
        readonly cause?: unknown;
    });
}
