import { z } from 'zod';
import { grantSchema } from './agent.ts';
import { plainName } from './common.ts';

/** Only the fields that cannot widen what an agent may do. */
const entrySchema = grantSchema.pick({
  name: true,
  bind: true,
  lookup: true,
  rules: true,
  grounded: true,
  ungrounded: true,
  spend: true,
});

export const policySchema = z.strictObject({
  name: plainName.describe('The name that agents list under policies.'),
  description: z.string().optional().describe('What the policy is for.'),
  tools: z
    .array(entrySchema)
    .nullish()
    .describe('What holds for each tool, in the agents that have it. It grants no tool.'),
});
