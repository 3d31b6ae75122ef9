import type { Prompt } from '@belay/contracts';

/** A final answer, or text and calls as a model would propose them. */
export type StandInReply =
  | string
  | { readonly text?: string; readonly calls?: readonly { readonly tool: string; readonly args?: object }[] };

/** The default export of a `standIn` script, which answers in a model's place. */
export type StandIn = (prompt: Prompt) => StandInReply | Promise<StandInReply>;
