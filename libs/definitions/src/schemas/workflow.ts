import { z } from 'zod';
import { expression } from './common.ts';
import { readerFields } from './tool.ts';

export const checkSchema = z.strictObject({
  name: z.string().min(1).optional().describe('What a run that stops lists as unmet. Default the condition.'),
  when: expression.optional().describe('A CEL condition. If it is false, the check is skipped.'),
  ...readerFields,
  tool: readerFields.tool.optional(),
  expect: expression.describe("A CEL condition on the tool's result, the output or the run."),
  at: z.enum(['end', 'step']).default('end').describe('Whether to check at the end, or after each step.'),
  onFail: z
    .enum(['continue', 'stop'])
    .default('continue')
    .describe('With continue, a failure goes back to the model while the limits allow.'),
});

export const stageSchema = z.strictObject({
  name: z
    .string()
    .min(1)
    .optional()
    .describe('Names the stage in the log. Default its skill, or its number.'),
  skill: z.string().optional().describe('The name of a folder under skills.'),
  instructions: z.string().default('').describe('What to do in this stage.'),
  tools: z.array(z.string()).nullish().describe("Those of the agent's tools that it may use. Default all."),
  when: expression.optional().describe('A CEL condition. If it is false, the stage is skipped.'),
  verify: z.array(checkSchema).nullish().describe('Checks that the stage must pass.'),
});
