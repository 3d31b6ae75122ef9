import { z } from 'zod';
import { expression, positiveDuration } from './common.ts';

export const privacySchema = z.strictObject({
  subject: expression.optional().describe('CEL, such as input.userId. Says whose data a run holds.'),
  retain: positiveDuration.optional().describe('How long a run is kept after its end. Default for ever.'),
  mask: z
    .array(z.union([z.string(), z.strictObject({ name: z.string(), pattern: z.string() })]))
    .nullish()
    .describe(
      'What to replace, for good, before anything is stored: card_number, iban, email or { name, pattern }.',
    ),
});
