// A script that answers in a model's place, so that a definition runs with no key and no network.
import { z } from 'zod';
import {
  describeIssues,
  LIMITS,
  messageOf,
  wellFormed,
  type ModelReply,
  type Prompt,
} from '@belay/contracts';
import { argumentsFromText } from './arguments.ts';
import { ProblemError, replyTooLarge, tooManyCalls } from './problem.ts';

export type ImportModule = (pathInsideDefinitionsFolder: string) => Promise<Record<string, unknown>>;

const standInReply = z.strictObject({
  text: z.string().default(''),
  calls: z.array(z.strictObject({ tool: z.string(), args: z.unknown().optional() })).default([]),
});

export async function askStandIn(
  importModule: ImportModule,
  path: string,
  prompt: Prompt,
): Promise<ModelReply> {
  const { default: script } = await orSetupProblem('could not be loaded', () => importModule(path));
  if (!isScript(script)) {
    throw new ProblemError({ kind: 'setup', what: 'must have a function as its default export' });
  }
  const returned = await orSetupProblem('threw', async () => script(prompt));
  const parsed = standInReply.safeParse(typeof returned === 'string' ? { text: returned } : returned);
  if (!parsed.success) {
    const what = 'must return a string or { text, calls }';
    throw new ProblemError({ kind: 'setup', what, detail: describeIssues(parsed.error) });
  }
  if (parsed.data.calls.length > LIMITS.callsPerStep) throw tooManyCalls();

  // Through text, as a model's arguments come: the log takes only JSON, and the script keeps no hold on it.
  const { text } = parsed.data;
  const written = await orSetupProblem('returned arguments that are not JSON', async () =>
    parsed.data.calls.map(({ tool, args = {} }) => ({
      tool,
      json: (JSON.stringify(args) as string | undefined) ?? 'null',
    })),
  );
  const size = Buffer.byteLength(text + written.map(({ tool, json }) => tool + json).join(''));
  if (size > LIMITS.modelReplyBytes) throw replyTooLarge();
  const calls = written.map(({ tool, json }) => ({ tool, ...argumentsFromText(json) }));
  return wellFormed<ModelReply>({ text, calls, finish: 'complete' });
}

function isScript(value: unknown): value is (prompt: Prompt) => unknown {
  return typeof value === 'function';
}

async function orSetupProblem<T>(what: string, action: () => Promise<T>): Promise<T> {
  try {
    return await action();
  } catch (error) {
    // Node's loader adds the stack of requiring files to its message.
    const detail = messageOf(error).split('\nRequire stack:')[0];
    throw new ProblemError({ kind: 'setup', what, detail });
  }
}
