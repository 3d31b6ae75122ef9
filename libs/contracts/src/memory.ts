import { z } from 'zod';

export const note = z.object({ id: z.string(), text: z.string(), at: z.string() });
export type Note = z.infer<typeof note>;
