import { z } from 'zod';
import { identifier } from './run.ts';

export const subjectExportRequest = z.strictObject({
  subject: identifier.describe('What `privacy.subject` comes to for the person.'),
});

export const subjectExportRequests = {
  find_runs_of_subject: { request: subjectExportRequest, reply: z.array(z.string()) },
} as const;
