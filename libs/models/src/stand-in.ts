// A script that answers in a model's place, so that a definition runs with no key and no network.
import { setImmediate } from 'node:timers/promises';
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

const PIECES_AT_ONCE = 100;

const standInReply = z.strictObject({
  text: z.string().default(''),
  calls: z.array(z.strictObject({ tool: z.string(), args: z.unknown().optional() })).default([]),
});

interface Listener {
  readonly onText: (text: string) => void;
  readonly isGivenUp: () => boolean;
}

export async function askStandIn(
  importModule: ImportModule,
  path: string,
  prompt: Prompt,
  { onText, isGivenUp }: Listener,
): Promise<ModelReply> {
  const { default: script } = await orSetupProblem('could not be loaded', () => importModule(path));
  if (!isScript(script)) {
    throw new ProblemError({ kind: 'setup', what: 'must have a function as its default export' });
  }
  let [text, size, pieces] = ['', 0, 0];
  const calls: ModelReply['calls'][number][] = [];
  for await (const returned of piecesOf(() => script(prompt))) {
    if (isGivenUp()) break;
    const piece = await readPiece(returned);
    size += Buffer.byteLength(piece.text + piece.calls.map(({ tool, json }) => tool + json).join(''));
    if (calls.length + piece.calls.length > LIMITS.callsPerStep) throw tooManyCalls();
    if (size > LIMITS.modelReplyBytes) throw replyTooLarge();
    text += piece.text;
    calls.push(...piece.calls.map(({ tool, json }) => ({ tool, ...argumentsFromText(json) })));
    if (piece.text !== '') onText(piece.text.toWellFormed());
    // A generator that never waits would otherwise keep its own time-out from firing.
    if (++pieces % PIECES_AT_ONCE === 0) await setImmediate();
  }
  return wellFormed<ModelReply>({ text, calls, finish: 'complete' });
}

/** What a function returns, or all that a generator yields and returns. */
async function* piecesOf(ask: () => unknown): AsyncGenerator {
  try {
    const returned = await ask();
    if (!isAsyncIterable(returned)) return yield returned;
    const last: unknown = yield* returned;
    if (last !== undefined) yield last;
  } catch (error) {
    throw setupProblem('threw', error);
  }
}

async function readPiece(
  returned: unknown,
): Promise<{ text: string; calls: { tool: string; json: string }[] }> {
  const parsed = standInReply.safeParse(typeof returned === 'string' ? { text: returned } : returned);
  if (!parsed.success) {
    const what = 'must return a string or { text, calls }';
    throw new ProblemError({ kind: 'setup', what, detail: describeIssues(parsed.error) });
  }
  // Through text, as a model's arguments come: the log takes only JSON, and the script keeps no hold on it.
  const calls = await orSetupProblem('returned arguments that are not JSON', async () =>
    parsed.data.calls.map(({ tool, args = {} }) => ({
      tool,
      json: (JSON.stringify(args) as string | undefined) ?? 'null',
    })),
  );
  return { text: parsed.data.text, calls };
}

function isAsyncIterable(value: unknown): value is AsyncIterable<unknown> {
  return typeof value === 'object' && value !== null && Symbol.asyncIterator in value;
}

function isScript(value: unknown): value is (prompt: Prompt) => unknown {
  return typeof value === 'function';
}

async function orSetupProblem<T>(what: string, action: () => Promise<T>): Promise<T> {
  try {
    return await action();
  } catch (error) {
    throw setupProblem(what, error);
  }
}

function setupProblem(what: string, error: unknown): ProblemError {
  // Node's loader adds the stack of requiring files to its message.
  return new ProblemError({ kind: 'setup', what, detail: messageOf(error).split('\nRequire stack:')[0] });
}
