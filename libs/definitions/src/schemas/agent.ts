import { size, valuePath, undoneEnding } from '@belay/contracts';
import { z } from 'zod';
import {
  celOf,
  decimalText,
  exactNumber,
  expression,
  mapping,
  plainName,
  positiveDuration,
  timezone,
} from './common.ts';
import { sourceSchema } from './context.ts';
import { privacySchema } from './privacy.ts';
import { rolloutSchema } from './rollout.ts';
import { readerFields } from './tool.ts';
import { triggerSchema } from './trigger.ts';
import { checkSchema, stageSchema } from './workflow.ts';

const MOST_VOTES = 20;

const ruleSchema = z.strictObject({
  when: expression.describe('A CEL condition on the call.'),
  // oxlint-disable-next-line unicorn/no-thenable -- the public name of the field, and never a function
  then: z
    .enum(['review', 'confirm', 'forbidden'])
    .describe('What a match leads to: review by staff, confirm by the customer, or forbidden.'),
  by: z
    .string()
    .min(1)
    .optional()
    .describe('With review: the role in belay.yaml whose holders must approve.'),
  quorum: z
    .int()
    .min(1)
    .max(MOST_VOTES)
    .optional()
    .describe('With review: how many different people must approve. Default 1.'),
  reason: z.string().optional().describe('Shown to the model and the approver, and logged.'),
});

const lookupSchema = z.strictObject({
  name: plainName.describe('Expressions see the result as lookup.<name>.'),
  ...readerFields,
});

const spendSchema = z.strictObject({
  budget: z.string().describe('The name of a budget in belay.yaml.'),
  amount: z
    .union([exactNumber.transform(decimalText), z.string().min(1).transform(celOf)])
    .describe('A number, or CEL that gives one.'),
  key: expression.optional().describe('CEL. Each key has the limit to itself.'),
});

export const grantSchema = z.strictObject({
  name: z.string().describe('The name of a tool, or <server>.* for the tools of an MCP server.'),
  authority: z
    .enum(['auto', 'confirm', 'review', 'forbidden'])
    .optional()
    .describe('Default auto for read tools, and review for the rest.'),
  bind: z
    .record(z.string(), expression)
    .nullish()
    .describe('Arguments that Belay fills from CEL and hides from the model.'),
  modelChoosesInput: z
    .boolean()
    .optional()
    .describe('For an agent tool: the model may choose whose data the child reaches.'),
  lookup: z.array(lookupSchema).nullish().describe('Data to read just before each check.'),
  rules: z
    .array(ruleSchema)
    .nullish()
    .describe('Rules only tighten the authority; the strictest match wins.'),
  grounded: z
    .record(valuePath, z.union([valuePath, z.array(valuePath).min(1)]))
    .nullish()
    .describe('For each argument, where its value must come from: user, context.<name> or a tool.'),
  ungrounded: z
    .enum(['review', 'forbidden'])
    .optional()
    .describe('What a value from anywhere else leads to. Default review.'),
  spend: z.array(spendSchema).nullish().describe('What a call takes from budgets, all or nothing.'),
  ends: z
    .enum(['handoff'])
    .optional()
    .describe('With handoff, a successful call ends the run as handed_off.'),
});

const routeSchema = z.strictObject({
  when: expression.describe('A CEL condition on the run.'),
  use: z.string().describe('The name of a model in belay.yaml.'),
});

const modelChoiceSchema = z.strictObject({
  use: z.string().default('default').describe('The name of a model in belay.yaml.'),
  budget: z.string().optional().describe("The budget that pays for the model's calls, in USD."),
  routes: z.array(routeSchema).nullish().describe('Other models to use, each under a condition.'),
  fallback: z.array(z.string()).nullish().describe('The models to try, in order, when one has failed.'),
});

const memorySchema = z.strictObject({
  key: expression.optional().describe('CEL, such as input.memberId. Each key has its own notes.'),
  shared: z
    .boolean()
    .optional()
    .describe('In place of a key: every run reads the same notes, whoever it is for.'),
  maxItems: z.int().min(1).max(1000).default(50).describe('How many notes are kept for each key.'),
  ttl: positiveDuration.optional().describe('How long a note is kept.'),
});

const workspaceSchema = z.strictObject({
  from: z.string().min(1).optional().describe('A folder to copy for each run, by its path from belay.yaml.'),
  writable: z
    .union([z.array(z.string().min(1)), z.boolean()])
    .nullish()
    .describe('The paths in the workspace that commands may change, or true for all. Default none.'),
  network: z.boolean().default(false).describe('Whether commands may use the network.'),
  maxMemory: size.optional().describe('The memory of one command, over all its processes. Default 512MiB.'),
  maxProcesses: z.int().min(1).optional().describe('The processes of one command at a time. Default 256.'),
  maxSize: size.optional().describe('The disk space of the writable paths. Default 512MiB.'),
});

const loopSchema = z.strictObject({
  maxSteps: z.int().min(1).default(25).describe('Model calls in one run.'),
  maxToolCalls: z.int().min(0).default(100).describe('Tool calls in one run.'),
  maxRepeats: z.int().min(1).default(5).describe('Consecutive steps with the same calls and results.'),
  timeout: positiveDuration
    .prefault('15m')
    .describe('For one run, not counting time spent waiting for a person.'),
  maxTokens: z.int().min(1).optional().describe('Tokens in one run.'),
  maxUsd: z
    .number()
    .positive()
    .optional()
    .describe("Model cost of one run. The model's price must be known."),
});

export const agentSchema = z.strictObject({
  name: plainName.describe('The name that intents ask for.'),
  description: z.string().optional().describe('What the agent is for.'),
  driver: z
    .enum(['loop', 'one_shot', 'mcp_external'])
    .default('loop')
    .describe(
      'Who drives a run. one_shot gives one answer, with no tools. mcp_external serves its tools over MCP.',
    ),
  autonomy: z
    .enum(['observe', 'propose', 'act'])
    .default('act')
    .describe('With observe the agent only reads; with propose its writes need review.'),
  timezone: timezone.describe('The IANA time zone of `now` in expressions.'),
  triggers: z.array(triggerSchema).nullish().describe('What starts a run, besides an intent.'),
  concurrency: z.int().min(1).optional().describe('How many runs go on at a time. Default unlimited.'),
  input: mapping.nullish().describe("A JSON Schema for an intent's input. It must describe an object."),
  output: mapping.nullish().describe('A JSON Schema for the final answer.'),
  instructions: z.string().default('').describe('The system prompt. May hold {{ CEL }}.'),
  model: z
    .union([z.string(), modelChoiceSchema])
    .default('default')
    .describe('The name of a model in belay.yaml, or { use, routes, fallback, budget }.'),
  context: z.array(sourceSchema).nullish().describe('Data to load before the first step.'),
  policies: z.array(z.string()).nullish().describe('The names of policies, which tighten its tools.'),
  skills: z.array(z.string()).nullish().describe('The names of folders under skills.'),
  tools: z
    .array(z.union([z.string(), grantSchema]))
    .nullish()
    .describe('The tools that the agent may call: each a name, or a name with its policy.'),
  workflow: z.array(stageSchema).nullish().describe('Stages, in order. Each sees what came before.'),
  verify: z.array(checkSchema).nullish().describe('Checks that a run must pass to complete.'),
  memory: memorySchema.optional().describe('Notes kept across runs. Adds the tools remember and forget.'),
  thread: z
    .strictObject({
      key: expression
        .optional()
        .describe('CEL, such as input.memberId. Binds a thread to the key of its first run.'),
      background: z
        .boolean()
        .optional()
        .describe('Whether a call that waits for staff lets the thread go on. Adds the tool withdraw.'),
    })
    .optional()
    .describe('How the runs of one conversation behave.'),
  privacy: privacySchema
    .optional()
    .describe('Whose data a run holds, how long it is kept, and what is masked.'),
  rollout: rolloutSchema
    .optional()
    .describe('How this version is judged, if it is published with --traffic.'),
  undoOn: z.array(undoneEnding).nullish().describe('The endings after which a run is undone. Default none.'),
  workspace: workspaceSchema.optional().describe('The sandboxed folder in which command tools run.'),
  approvals: z
    .strictObject({
      expiresIn: positiveDuration
        .prefault('24h')
        .describe('A review that nobody decides is rejected after this.'),
      separate: z.boolean().default(false).describe('Whether the requester is barred from approving.'),
      edit: z
        .union([z.boolean(), z.array(z.string().min(1))])
        .default(true)
        .describe('The only arguments that an approver may change, or false for none.'),
    })
    .prefault({})
    .describe('How calls that need review are decided.'),
  loop: loopSchema.prefault({}).describe('The limits of one run.'),
});
