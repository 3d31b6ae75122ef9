import type { JsonObject, Skill, ToolEffect, ToolSpec } from '@belay/contracts';
import type { agentSchema } from './schemas/agent.ts';
import type { policySchema } from './schemas/policy.ts';
import type { settingsSchema } from './schemas/settings.ts';
import type { commonToolSchema, toolSchema } from './schemas/tool.ts';
import type { Validated } from './schemas/validate.ts';

export type WrittenSettings = Validated<typeof settingsSchema>;
export type WrittenPolicy = Validated<typeof policySchema>;
export type WrittenAgent = Validated<typeof agentSchema> & {
  /** Those that it names, in the order of their names. */
  readonly policies: readonly WrittenPolicy[];
};

/** A tool as its file has it. */
export type ReadTool =
  | (Validated<typeof toolSchema> & { readonly form: 'data' })
  | (Validated<typeof commonToolSchema> & { readonly form: 'code' });

type MemoryTool = Validated<typeof commonToolSchema> & {
  readonly form: 'memory';
  readonly action: 'remember' | 'forget';
};

type PlainBuiltIn = Validated<typeof commonToolSchema> &
  ({ readonly form: 'skill' } | { readonly form: 'withdraw' });

/** One of the tools that the entry of an MCP server or an OpenAPI document brings in. */
type OfferedTool = Validated<typeof commonToolSchema> & {
  readonly form: 'offered';
  /** Without the entry's name. */
  readonly ownName: string;
  readonly connection: ToolSpec['connection'];
};

/** A tool with what its kind implies filled in. */
export type WrittenTool = (ReadTool | MemoryTool | PlainBuiltIn | OfferedTool) & {
  readonly effect: ToolEffect;
  readonly input: JsonObject | undefined;
  /** The agent that an agent tool starts. */
  readonly child?: WrittenAgent;
};
export type DataTool = WrittenTool & { readonly form: 'data' };

/** What remains of a file that could not be read as a whole: its text, if that shows all the names it defines. */
export interface BrokenFile {
  readonly text: string;
  /** True for code, which may compute a name, and for a file that gave no text. */
  readonly opaque: boolean;
  /** Set for code, whose error may be reported in a helper that it imports. */
  readonly file?: string;
}

/** A definitions folder as written, with each file checked on its own but not yet against the others. */
export interface Folder {
  readonly dir: string;
  readonly settings: WrittenSettings;
  readonly agents: readonly WrittenAgent[];
  readonly tools: readonly WrittenTool[];
  readonly policies: readonly WrittenPolicy[];
  /** By name. Undefined for one whose file has a mistake, or that no agent uses. */
  readonly skills: ReadonlyMap<string, Skill | undefined>;
  /** The text of each file that a source names, by its path in the folder. Undefined if it cannot be read. */
  readonly contextFiles: ReadonlyMap<string, string | undefined>;
  readonly brokenAgents: readonly BrokenFile[];
  readonly brokenPolicies: readonly BrokenFile[];
  readonly brokenSettings: readonly BrokenFile[];
  readonly brokenTools: readonly BrokenFile[];
}

type AgentDraft = WrittenAgent['draft'];
export type GrantDraft = Exclude<NonNullable<AgentDraft['tools']>[number], string | undefined>;
export type CheckDraft = NonNullable<NonNullable<AgentDraft['verify']>[number]>;
export type TriggerDraft = NonNullable<NonNullable<AgentDraft['triggers']>[number]>;
export type ModelDraft = NonNullable<NonNullable<WrittenSettings['draft']['models']>[string]>;
