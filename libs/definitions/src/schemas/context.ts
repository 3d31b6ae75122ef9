import { z } from 'zod';
import { plainName } from './common.ts';
import { readerFields } from './tool.ts';

export const sourceSchema = z.strictObject({
  name: plainName.describe('Expressions see the source as context.<name>.'),
  ...readerFields,
  tool: readerFields.tool.optional(),
  file: z.string().min(1).optional().describe('In place of a tool: a text file in the definitions folder.'),
  optional: z.boolean().default(false).describe('Whether the run goes on if the source fails.'),
  maxTokens: z.int().min(1).default(8000).describe('How much of the source the model may see.'),
  refresh: z
    .enum(['never', 'once', 'step'])
    .default('never')
    .describe('With step, the tool is read again before each step. once is another name for never.'),
});

/** The front matter of a SKILL.md. Belay uses the first two fields of the Agent Skills format. */
export const skillSchema = z.strictObject({
  name: z.string().min(1).describe("The name of the skill's folder."),
  description: z.string().min(1).describe('What the skill does, and when to use it.'),
  license: z.unknown().optional(),
  compatibility: z.unknown().optional(),
  metadata: z.unknown().optional(),
  'allowed-tools': z.unknown().optional(),
});
