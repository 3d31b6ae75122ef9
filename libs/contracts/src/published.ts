// What Belay answers about the versions that are published.
import { z } from 'zod';
import { trafficShare } from './rollout.ts';

/** Set while a rollout of the definition is running. */
const candidate = z.object({ version: z.int(), traffic: trafficShare }).optional();

export const definitionInfo = z.object({
  name: z.string(),
  version: z.int(),
  hash: z.string(),
  description: z.string().optional(),
  publishedAt: z.string(),
  publishedBy: z.string(),
  candidate,
});
export type DefinitionInfo = z.infer<typeof definitionInfo>;

export const published = z.object({
  definitions: z.array(z.object({ name: z.string(), version: z.int(), changed: z.boolean(), candidate })),
});
export type Published = z.infer<typeof published>;

/** `version` is the last one, which its open runs may still be on. */
export const retired = z.object({ name: z.string(), version: z.int() });
export type Retired = z.infer<typeof retired>;

const folderProblem = z.object({
  file: z.string().describe('Its path in the definitions folder, or `.` for the folder itself.'),
  line: z.int(),
  column: z.int(),
  message: z.string().optional().describe('Only with `admin`, since it may quote a secret from the file.'),
});
export type FolderProblem = z.infer<typeof folderProblem>;

/** The errors in the folder that a server watches, for as long as it has any. */
export const refusedEdit = z.object({
  problems: z.array(folderProblem),
  definitions: z
    .array(z.object({ name: z.string(), version: z.int() }))
    .describe(
      'The definitions that take no edit until the errors are mended, each with the version still serving.',
    ),
});
export type RefusedEdit = z.infer<typeof refusedEdit>;
