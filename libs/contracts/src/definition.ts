// The pinned form of a Definition: references resolved and defaults filled in, so that a stored version means
// the same under every later release. A field added later is optional, and absent when unused, so that it changes
// no hash. What users write is in libs/definitions.
import { z } from 'zod';
import { role } from './access.ts';
import { alertSpec } from './alert.ts';
import { flawsOfBundle } from './bundle-integrity.ts';
import { httpConnection, mcpConnection, natsConnection } from './connection.ts';
import { grounding, untrusted } from './grounding.ts';
import { jsonObject } from './json.ts';
import { modelConfig } from './model-config.ts';
import { privacy } from './privacy.ts';
import { rolloutSpec } from './rollout.ts';
import { skill } from './skill.ts';
import { undoCall, undoneEnding } from './undo.ts';

export * from './connection.ts';
export * from './grounding.ts';
export * from './model-config.ts';
export * from './skill.ts';

export const definitionName = z
  .string()
  .regex(/^[A-Za-z0-9_-]{1,128}$/, 'expected 1 to 128 letters, digits, - or _');

export const eventName = z
  .string()
  .regex(/^[A-Za-z0-9_.:-]{1,128}$/, 'expected 1 to 128 letters, digits, dots, colons, - or _');

const positiveInt = z.int().positive();
/** Source text in the Common Expression Language. */
const expression = z.string();

/** An exact amount that is never negative, such as "0.1". */
export const decimal = z.string().regex(/^\d+(\.\d+)?$/);

export const toolEffect = z.enum(['read', 'idempotent', 'write']);
export type ToolEffect = z.infer<typeof toolEffect>;

/** Tool code is not pinned: an executor loads `file` from its own definitions folder. */
const codeConnection = z.object({ kind: z.literal('code'), file: z.string() });
export type CodeConnection = z.infer<typeof codeConnection>;

/** Strings in `argv`, `stdin` and the values of `env` may hold `{{ CEL }}` over `args`. `env` may also hold `${VAR}`. */
const commandConnection = z.object({
  kind: z.literal('command'),
  argv: z.array(z.string()).min(1),
  stdin: z.string().optional(),
  env: z.record(z.string(), z.string()),
  readOnly: z.boolean(),
});
export type CommandConnection = z.infer<typeof commandConnection>;

/** These need only the log, so the ledger performs them and no executor is needed. */
const agentConnection = z.object({ kind: z.literal('agent'), definition: definitionName });
const memoryConnection = z.object({
  kind: z.literal('memory'),
  action: z.enum(['remember', 'forget']),
});
const skillConnection = z.object({ kind: z.literal('skill') });
const withdrawConnection = z.object({ kind: z.literal('withdraw') });
/** It lasts `ms`, unless `signal` comes first. */
const waitConnection = z.object({
  kind: z.literal('wait'),
  ms: positiveInt,
  signal: z.object({ event: eventName, key: expression }).optional(),
});

/** The tool that `thread.background` gives an agent. */
export const WITHDRAW = 'withdraw';

/** A call of a read tool that the definition names, not the model. Strings in `args` may hold `{{ CEL }}`. */
export const namedRead = z.object({ tool: z.string(), args: jsonObject });
export type NamedRead = z.infer<typeof namedRead>;

export const toolSpec = z.object({
  name: z.string(),
  description: z.string(),
  scope: z.string(),
  effect: toolEffect,
  input: jsonObject,
  connection: z.discriminatedUnion('kind', [
    httpConnection,
    codeConnection,
    commandConnection,
    mcpConnection,
    natsConnection,
    agentConnection,
    memoryConnection,
    skillConnection,
    withdrawConnection,
    waitConnection,
  ]),
  timeoutMs: positiveInt,
  attempts: positiveInt,
  /** For a read tool with no stated `retry.attempts`: the reads that a definition depends on wait out an outage. */
  untilTimeout: z.literal(true).optional(),
  /** How long after its time-out a request may still land. Absent, five minutes. */
  settlesWithinMs: z.int().nonnegative().optional(),
  pool: z.string(),
  failedWhen: expression.optional(),
  /** Names what the call made, so that a business outcome can find the run later. */
  ref: expression.optional(),
  /** What the model reads in place of the result. */
  select: expression.optional(),
  /** The most that the model reads of one result. Absent, the default of the release that records it. */
  maxTokens: positiveInt.optional(),
  untrusted: untrusted.optional(),
  fallback: z.string().optional(),
  reconcile: namedRead.extend({ happened: expression }).optional(),
  undo: undoCall.optional(),
});
export type ToolSpec = z.infer<typeof toolSpec>;

/** The policy that a part of a grant comes from. Absent for the agent's own. */
const fromPolicy = { policy: z.string().optional() };

const rule = z.object({
  ...fromPolicy,
  when: expression,
  outcome: z.enum(['review', 'confirm', 'forbidden']),
  reason: z.string(),
  /** With `review`: the role whose holders must approve, and how many different people. Absent, anyone and one. */
  by: z.string().optional(),
  quorum: positiveInt.optional(),
});
export type Rule = z.infer<typeof rule>;

/** What one definition may do with one tool. */
const toolGrant = z.object({
  name: z.string(),
  authority: z.enum(['auto', 'confirm', 'review', 'forbidden']),
  bind: z.record(z.string(), expression),
  /** The policy that binds each argument that the agent's own file does not. */
  boundBy: z.record(z.string(), z.string()).optional(),
  lookup: z.array(namedRead.extend({ name: z.string(), ...fromPolicy })),
  rules: z.array(rule),
  spend: z.array(
    z.object({ budget: z.string(), amount: expression, key: expression.optional(), ...fromPolicy }),
  ),
  grounded: z.array(grounding).optional(),
  ends: z.literal('handoff').optional(),
});
export type ToolGrant = z.infer<typeof toolGrant>;

export const budgetSpec = z.object({
  name: z.string(),
  limit: decimal,
  per: z.enum(['hour', 'day', 'month', 'total']),
  timezone: z.string(),
});
export type BudgetSpec = z.infer<typeof budgetSpec>;

export const loopLimits = z.object({
  maxSteps: positiveInt,
  maxToolCalls: z.int().nonnegative(),
  maxRepeats: positiveInt,
  timeoutMs: positiveInt,
  maxTokens: positiveInt.optional(),
  maxUsd: z.number().positive().optional(),
});
export type LoopLimits = z.infer<typeof loopLimits>;

const sourceOptions = { name: z.string(), optional: z.boolean(), maxTokens: positiveInt };

const contextSource = z.discriminatedUnion('kind', [
  namedRead.extend({ ...sourceOptions, kind: z.literal('tool'), refresh: z.enum(['never', 'step']) }),
  /** A file is read when the definition is published, so its text is pinned. */
  z.object({ ...sourceOptions, kind: z.literal('file'), file: z.string(), text: z.string() }),
]);
export type ContextSource = z.infer<typeof contextSource>;

/** Without `read`, `expect` judges the run alone. Names are unique across a definition and its stages. */
const check = z.object({
  name: z.string(),
  when: expression.optional(),
  read: namedRead.optional(),
  expect: expression,
  at: z.enum(['end', 'step']),
  onFail: z.enum(['continue', 'stop']),
});
export type Check = z.infer<typeof check>;

const stage = z.object({
  name: z.string(),
  skill: skill.optional(),
  instructions: z.string(),
  /** Those of the definition's grants that the stage may use. Absent, all. */
  tools: z.array(z.string()).optional(),
  when: expression.optional(),
  verify: z.array(check),
});
export type Stage = z.infer<typeof stage>;

/** `intent` and the strings in `input` may hold `{{ CEL }}`. */
const triggered = {
  intent: z.string(),
  input: jsonObject.optional(),
  forEach: namedRead.extend({ items: expression, id: expression, input: jsonObject.optional() }).optional(),
};

const trigger = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('schedule'), schedule: z.string(), ...triggered }),
  z.object({ kind: z.literal('subject'), subject: z.string(), id: expression.optional(), ...triggered }),
]);
export type Trigger = z.infer<typeof trigger>;

export const workspace = z.object({
  /** A folder, by its path from the definitions folder. Like tool code, its files are not pinned. */
  from: z.string().optional(),
  /** Paths inside the workspace. `.` is all of it. */
  writable: z.array(z.string()),
  network: z.boolean(),
  /** Each is absent where the definition leaves it to the executor's default. */
  maxMemoryBytes: z.int().positive().optional(),
  maxProcesses: z.int().positive().optional(),
  maxSizeBytes: z.int().positive().optional(),
});
export type Workspace = z.infer<typeof workspace>;

export const definition = z.object({
  name: definitionName,
  description: z.string().optional(),
  driver: z.enum(['loop', 'one_shot', 'mcp_external']),
  autonomy: z.enum(['observe', 'propose', 'act']),
  timezone: z.string(),
  instructions: z.string(),
  model: z.object({
    /** Absent with `mcp_external`. */
    use: z.string().optional(),
    budget: z.string().optional(),
    fallback: z.array(z.string()).optional(),
    routes: z.array(z.object({ when: expression, use: z.string() })).optional(),
  }),
  triggers: z.array(trigger).optional(),
  concurrency: positiveInt.optional(),
  input: jsonObject.optional(),
  output: jsonObject.optional(),
  context: z.array(contextSource).optional(),
  skills: z.array(skill).optional(),
  workflow: z.array(stage).optional(),
  verify: z.array(check).optional(),
  memory: z
    .object({
      key: expression.optional(),
      shared: z.literal(true).optional(),
      maxItems: positiveInt,
      ttlMs: positiveInt.optional(),
    })
    .optional(),
  thread: z.object({ key: expression }).optional(),
  /** `thread.background`, which needs no `thread.key`. */
  background: z.literal(true).optional(),
  undoOn: z.array(undoneEnding).optional(),
  workspace: workspace.optional(),
  privacy: privacy.optional(),
  rollout: rolloutSpec.optional(),
  /** What these say of the agent's tools is in `grants`. `hash` is of all that one says. */
  policies: z.array(z.object({ name: z.string(), hash: z.string() })).optional(),
  /** The `tools` list of the agent's file, in its order. */
  grants: z.array(toolGrant),
  approvals: z.object({
    expiresInMs: positiveInt,
    separate: z.boolean(),
    /** The only arguments that an approver may change. Absent, any that is not bound. */
    edit: z.array(z.string()).optional(),
  }),
  loop: loopLimits,
  // Every model, tool and budget that the fields above reach, directly or through a tool.
  models: z.array(modelConfig),
  tools: z.array(toolSpec),
  budgets: z.array(budgetSpec),
});
export type Definition = z.infer<typeof definition>;

export const definitionVersion = z.object({
  version: positiveInt,
  hash: z.string(),
  publishedAt: z.string(),
  publishedBy: z.string(),
  definition,
});
export type DefinitionVersion = z.infer<typeof definitionVersion>;

/** A whole definitions folder, ready to publish. */
const bundleShape = z.object({
  definitions: z.array(definition),
  budgets: z.array(budgetSpec),
  alerts: z.array(alertSpec),
  roles: z.array(role).optional(),
});
export type Bundle = z.infer<typeof bundleShape>;

export const bundle = bundleShape.superRefine((value, context) => {
  for (const flaw of flawsOfBundle(value)) context.addIssue({ code: 'custom', ...flaw });
});

export function named<T extends { name: string }>(items: readonly T[], name: string): T | undefined {
  return items.find((item) => item.name === name);
}
