import { boundedJson, endStatus, identifier, LIMITS, type Json } from '@belay/contracts';
import { z } from 'zod';
import { EVAL_LIMITS } from '../limits.ts';
import { expression, mapping } from './common.ts';

const text = z.string().min(1);
const model = text.optional().describe('An entry under models in belay.yaml.');
const decision = z.enum(['approve', 'reject']).optional();
const result = z.custom<Json>((value) => boundedJson.safeParse(value).success, 'expected a JSON value');

const answer = z.strictObject({
  tool: text.describe('The tool that it answers for.'),
  args: mapping.optional().describe('It answers only calls that have these arguments.'),
  when: expression.optional().describe('It answers only calls for which this holds. CEL over args.'),
  once: z.boolean().optional().describe('It answers one call, and is then passed over.'),
  result: result.optional().describe('What the tool returns. Text may hold {{ CEL }} over args.'),
  error: text.optional().describe('The tool fails with this message, and has had no effect.'),
});
export type ToolAnswer = z.output<typeof answer>;

const outsideCall = z.strictObject({ tool: text, args: mapping.default({}) });

const customer = z.strictObject({
  brief: text.describe('Who the customer is, what they want and what they know.'),
  model,
  maxTurns: z
    .int()
    .min(1)
    .max(EVAL_LIMITS.turns)
    .default(10)
    .describe('The most messages that the model writes.'),
});

const judged = z.strictObject({
  judge: text.describe('A statement about the conversation, which a model finds true or false.'),
  model,
});

export const caseSchema = z.strictObject({
  name: text.describe("What the case shows. No other of the agent's cases has this name."),
  input: mapping.default({}).describe('The input of each turn.'),
  requester: identifier.default('eval').describe('What expressions see as run.requester.'),
  turns: z
    .array(z.union([text.max(LIMITS.intentBytes), outsideCall]))
    .refine((turns) => turns.length <= EVAL_LIMITS.turns, `expected at most ${EVAL_LIMITS.turns} turns`)
    .default([])
    .describe("The customer's messages, or for an mcp_external agent, the outside agent's calls."),
  customer: z
    .union([text.transform((brief) => customer.parse({ brief })), customer])
    .optional()
    .describe('A brief for a model that plays the customer, after any turns.'),
  tools: mapping.default({}).describe('By tool, the result of every call that no item of answers takes.'),
  answers: z.array(answer).default([]).describe('Answers to certain calls. The first that fits is used.'),
  allow: z.array(text).default([]).describe('The tools that are really called where the case has no answer.'),
  approvals: decision.describe('What staff say to each review.'),
  confirmations: decision.describe('What the customer says to each confirmation. Default: as approvals.'),
  status: endStatus.optional().describe('How the last turn must end. Default: completed or handed_off.'),
  expect: z
    .array(z.union([text, judged]))
    .default([])
    .describe('What must hold at the end: CEL over what checks see, or a statement for a judge.'),
});
export type WrittenCase = z.output<typeof caseSchema>;
