// The lines of an export that follow the run's events. The last line is a seal of the run alone.
import { z } from 'zod';
import { jsonObject } from './json.ts';

export const exportedDefinition = z.strictObject({
  type: z.literal('definition_version'),
  definition: jsonObject,
});

/** `json` is the JSON text of a value that an event's `refs` names. */
export const exportedContent = z.strictObject({ type: z.literal('content'), json: z.string() });
