import { z } from 'zod';
import { decimalText, exactNumber, expression, plainName, positiveDuration, timezone } from './common.ts';
import { readerFields } from './tool.ts';

const ruleSchema = z.strictObject({
  when: expression.describe('A CEL condition on the call.'),
  // oxlint-disable-next-line unicorn/no-thenable -- the public name of the field, and never a function
  then: z.enum(['review', 'forbidden']).describe('What a match leads to: review or forbidden.'),
  reason: z.string().optional().describe('Shown to the model and the approver, and logged.'),
});

const lookupSchema = z.strictObject({
  name: z
    .string()
    .regex(/^[A-Za-z_]\w{0,127}$/, 'expected letters, digits or _, and no digit first')
    .describe('Expressions see the result as lookup.<name>.'),
  ...readerFields,
});

const spendSchema = z.strictObject({
  budget: z.string().describe('The name of a budget in belay.yaml.'),
  amount: z
    .union([exactNumber.transform(decimalText), z.string().min(1)])
    .describe('A number, or CEL that gives one.'),
  key: expression.optional().describe('CEL. Each key has the limit to itself.'),
});

export const grantSchema = z.strictObject({
  name: z.string().describe('The name of a tool.'),
  authority: z
    .enum(['auto', 'review', 'forbidden'])
    .optional()
    .describe('Default auto for read tools, and review for the rest.'),
  bind: z
    .record(z.string(), expression)
    .nullish()
    .describe('Arguments that Belay fills from CEL and hides from the model.'),
  lookup: z.array(lookupSchema).nullish().describe('Data to read just before each check.'),
  rules: z
    .array(ruleSchema)
    .nullish()
    .describe('Rules only tighten the authority; the strictest match wins.'),
  spend: z.array(spendSchema).nullish().describe('What a call takes from budgets, all or nothing.'),
});

const modelChoiceSchema = z.strictObject({
  use: z.string().default('default').describe('The name of a model in belay.yaml.'),
  budget: z.string().optional().describe("The budget that pays for the model's calls, in USD."),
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
  driver: z.enum(['loop']).default('loop').describe('Who drives a run.'),
  autonomy: z
    .enum(['observe', 'propose', 'act'])
    .default('act')
    .describe('With observe the agent only reads; with propose its writes need review.'),
  timezone: timezone.describe('The IANA time zone of `now` in expressions.'),
  instructions: z.string().default('').describe('The system prompt.'),
  model: z
    .union([z.string(), modelChoiceSchema])
    .default('default')
    .describe('The name of a model in belay.yaml, or { use, budget }.'),
  tools: z
    .array(z.union([z.string(), grantSchema]))
    .nullish()
    .describe('The tools that the agent may call: each a name, or a name with its policy.'),
  approvals: z
    .strictObject({
      expiresIn: positiveDuration
        .prefault('24h')
        .describe('A review that nobody decides is rejected after this.'),
      separate: z.boolean().default(false).describe('Whether the requester is barred from approving.'),
    })
    .prefault({})
    .describe('How calls that need review are decided.'),
  loop: loopSchema.prefault({}).describe('The limits of one run.'),
});
