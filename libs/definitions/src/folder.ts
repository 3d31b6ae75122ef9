import type { agentSchema } from './schemas/agent.ts';
import type { settingsSchema } from './schemas/settings.ts';
import type { commonToolSchema, toolSchema } from './schemas/tool.ts';
import type { Validated } from './schemas/validate.ts';

export type WrittenSettings = Validated<typeof settingsSchema>;
export type WrittenAgent = Validated<typeof agentSchema>;
export type WrittenTool =
  | (Validated<typeof toolSchema> & { readonly form: 'data' })
  | (Validated<typeof commonToolSchema> & { readonly form: 'code' });

/** What remains of a file that could not be read as a whole: its text, if that shows all the names it defines. */
export interface BrokenFile {
  readonly text: string;
  /** True for code, which may compute a name, and for a file that gave no text. */
  readonly opaque: boolean;
}

/** A definitions folder as written, with each file checked on its own but not yet against the others. */
export interface Folder {
  readonly dir: string;
  readonly settings: WrittenSettings;
  readonly agents: readonly WrittenAgent[];
  readonly tools: readonly WrittenTool[];
  readonly brokenSettings: readonly BrokenFile[];
  readonly brokenTools: readonly BrokenFile[];
}

type AgentDraft = WrittenAgent['draft'];
export type GrantDraft = Exclude<NonNullable<AgentDraft['tools']>[number], string | undefined>;
export type ModelDraft = NonNullable<NonNullable<WrittenSettings['draft']['models']>[string]>;
