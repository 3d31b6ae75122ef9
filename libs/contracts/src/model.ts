// What passes between the planner and a model, in no provider's format.
import { z } from 'zod';
import type { AttachmentRef } from './attachment.ts';
import type { ModelConfig } from './definition.ts';
import { json, jsonObject, type JsonObject } from './json.ts';

export const STAND_IN = 'stand-in';

/** The fields of a request that `params` cannot set: what a model is shown and offered must be what the log says. */
export const OWN_PARAMS: Readonly<Record<ModelConfig['api'], readonly string[]>> = {
  chat: ['model', 'messages', 'tools', 'stream'],
  responses: [
    'model',
    'instructions',
    'input',
    'prompt',
    'tools',
    'stream',
    'store',
    'background',
    'conversation',
    'previous_response_id',
  ],
  anthropic: ['model', 'system', 'messages', 'tools', 'stream'],
};

const count = z.int().nonnegative();

const usage = z.object({
  /** Cached tokens included. */
  inputTokens: count,
  outputTokens: count,
  /** As the provider reports it; some count reasoning here alone. */
  totalTokens: count,
  cachedTokens: count.optional(),
  reasoningTokens: count.optional(),
});
export type Usage = z.infer<typeof usage>;

/** What one model call cost. A stand-in has no `usage`, and `usd` is null where the price is unknown. */
export const charge = z.object({
  usage: usage.nullable(),
  usd: z.number().nonnegative().nullable(),
  /** The provider did not report all of the usage, so it was judged from the length of the text. */
  estimated: z.literal(true).optional(),
});
export type Charge = z.infer<typeof charge>;

const modelCall = z.object({
  /** The tool's real name, not its alias on the wire. */
  tool: z.string(),
  /** Empty if the arguments could not be read. */
  args: jsonObject,
  /** Why the call cannot be made, in words for the model. */
  invalid: z.string().optional(),
  /** The start of the arguments as they came, where they could not be read. */
  rawArgs: z.string().optional(),
  /** The arguments as they came, where they had to be mended: an object, or a string that held one. */
  originalArgs: json.optional(),
  /** The provider's id: it may be missing, or used again. */
  providerId: z.string().optional(),
  /** Provider fields that must go back with this call, untouched. */
  echo: jsonObject.optional(),
});
export type ModelCall = z.infer<typeof modelCall>;

export const proposedCall = modelCall.extend({ callId: z.string() });
export type ProposedCall = z.infer<typeof proposedCall>;

/** `length` and `filtered` mean that the reply is not all that the model had to say. */
export const finish = z.enum(['complete', 'length', 'filtered']);
export type Finish = z.infer<typeof finish>;

const modelReply = z.object({
  text: z.string(),
  /** The model's own reasoning, where the provider shows it. */
  thinking: z.string().optional(),
  calls: z.array(modelCall),
  finish,
  /** Provider fields that must go back with this turn, untouched. */
  echo: jsonObject.optional(),
});
export type ModelReply = z.infer<typeof modelReply>;

export const modelFailure = z.object({
  /** `overflow`: the prompt is too long. `setup`: the call was never made, for want of a variable or a script. */
  kind: z.enum(['transient', 'permanent', 'overflow', 'setup']),
  /** One sentence that names the cause and holds no secret. */
  message: z.string(),
  status: z.int().optional(),
  retryAfterMs: count.optional(),
  /** No connection was made, so the request never left. */
  unsent: z.literal(true).optional(),
  /** The request left, but the server hung up or sent something else before it began a reply. */
  dropped: z.literal(true).optional(),
});
export type ModelFailure = z.infer<typeof modelFailure>;

/** The fields that Belay added to a request to bound its reply, such as `{ max_tokens: 8192 }`. */
export const replyCap = z.record(z.string(), z.int().positive());
export type ReplyCap = z.infer<typeof replyCap>;

export const answeredBy = {
  /** The resolved name, or `stand-in`. */
  model: z.string(),
  /** A short hash that tells apart the servers, keys and APIs through which one model is reached. */
  endpoint: z.string().optional(),
};

/** The request asked the server to hold its reply to the definition's `output`. */
export const outputEnforced = z.literal(true).optional();

/** The hashes of the attachments that the server refused, and for which it got notes. */
export const withheld = z.array(z.string()).optional();

/** The end of one attempt. */
export const modelAnswer = z.discriminatedUnion('ok', [
  z.object({ ok: z.literal(true), ...answeredBy, outputEnforced, withheld, reply: modelReply, charge }),
  z.object({
    ok: z.literal(false),
    ...answeredBy,
    outputEnforced,
    withheld,
    failure: modelFailure,
    charge: charge.optional(),
  }),
]);
export type ModelAnswer = z.infer<typeof modelAnswer>;

/** A final answer read against the definition's `output` schema: one field or the other, or neither without a schema. */
export const outputReading = z.object({ output: json.optional(), outputProblem: z.string().optional() });
export type OutputReading = z.infer<typeof outputReading>;

/** What a digest is made of: how many messages it stands for, their calls by tool, and a line for each of the latest. */
const leftOut = z.object({
  messages: count,
  calls: z.array(z.object({ label: z.string(), count })),
  lines: z.array(z.string()),
});
export type LeftOut = z.infer<typeof leftOut>;

/** How a conversation was cut to fit. Messages are counted from the first that the run began with. Tokens are estimates. */
export const compaction = z.object({
  reason: z.enum(['window', 'overflow']),
  /** This many messages are left out, and `digest` stands in for them. */
  dropped: count,
  digest: z.string(),
  /** Each message before `through` that is kept is cut to `tokens`. */
  clip: z.object({ through: count, tokens: count }).optional(),
  /** Only the latest attachments that fit this size are kept. */
  attachmentTokens: count.optional(),
  /** The size that prompts are kept under from here on. */
  limit: count,
  tokensBefore: count,
  tokensAfter: count,
  /** In a thread: what later turns need to go on from this cut. */
  carry: z
    .object({
      /** How many messages of earlier runs this run began with. */
      earlier: count,
      leftOut,
      /** The limit that an overflow taught, and the models that it holds for. */
      learnt: z.object({ limit: count, modelsHash: z.string() }).optional(),
    })
    .optional(),
});
export type Compaction = z.infer<typeof compaction>;

export interface MessageAttachment extends AttachmentRef {
  /** Base64. It is read in only for the call of a model, and is no part of a prompt's hash. */
  readonly data?: string;
}

export interface UserMessage {
  readonly role: 'user';
  readonly text: string;
  readonly attachments?: readonly MessageAttachment[];
}

export interface AssistantMessage {
  readonly role: 'assistant';
  /** Which model spoke, and where. Its ids and `echo` fields mean nothing to another model or endpoint. */
  readonly model: string;
  readonly endpoint?: string;
  readonly text: string;
  readonly calls: readonly ProposedCall[];
  readonly echo?: JsonObject;
}

export interface ToolMessage {
  readonly role: 'tool';
  readonly callId: string;
  readonly tool: string;
  readonly ok: boolean;
  readonly text: string;
  /** Where in `text` Belay's notices end and the tool's words begin, which a model is sent as data. */
  readonly dataFrom?: number | undefined;
  readonly attachments?: readonly MessageAttachment[];
}

export type Message = UserMessage | AssistantMessage | ToolMessage;

export interface ToolOffer {
  readonly name: string;
  readonly description: string;
  readonly input: JsonObject;
}

/** Messages and the `tools` array never change once made, so work derived from them may be cached by identity. */
export interface Prompt {
  readonly definition: string;
  readonly system: string;
  /** Sent to a model after `system`, where that does not say how to read data. */
  readonly dataNotice?: string;
  readonly messages: readonly Message[];
  readonly tools: readonly ToolOffer[];
}
