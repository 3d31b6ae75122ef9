import { z } from 'zod';
import { expression, mapping } from './common.ts';
import { readerFields } from './tool.ts';

const forEachSchema = z.strictObject({
  ...readerFields,
  items: expression.prefault('result').describe("CEL that gives the list, from the tool's result."),
  id: expression.describe('CEL that identifies an item, so that none is run twice.'),
  input: mapping.nullish().describe("The input of an item's run. Text may hold {{ CEL }}."),
});

export const triggerSchema = z.strictObject({
  schedule: z.string().optional().describe("A cron pattern of five or six fields, in the agent's timezone."),
  subject: z.string().optional().describe('In place of a schedule: a NATS subject. May hold * and >.'),
  intent: z.string().min(1).optional().describe('What each run is asked to do. May hold {{ CEL }}.'),
  input: mapping.nullish().describe("The run's input. Text may hold {{ CEL }}."),
  id: expression.optional().describe('With a subject: CEL that identifies a message, so that it runs once.'),
  forEach: forEachSchema.optional().describe('Starts one run for each item of a list that a tool gives.'),
});
