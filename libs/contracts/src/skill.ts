// A skill in the Agent Skills format, as a definition pins it.
import { z } from 'zod';

export const skill = z.object({
  name: z.string(),
  description: z.string(),
  instructions: z.string(),
  /** The other text files of its folder. Absent in a version that was published before they were pinned. */
  files: z.array(z.object({ path: z.string(), text: z.string() })).optional(),
  /** The prompt holds only its description, and the model opens it with `read_skill`. */
  onDemand: z.literal(true).optional(),
});
export type Skill = z.infer<typeof skill>;

export const READ_SKILL = 'read_skill';

/** How many characters one call of `read_skill` gives. */
export const SKILL_PAGE_LENGTH = 40_000;
