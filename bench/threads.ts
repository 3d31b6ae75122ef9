// Whether a call is judged as quickly late in a long thread as early in a short one.
// Usage: [turns of the long thread] [grounded]
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { runIdOf, TOPICS, type ModelAnswer, type Prompt, type ToolOutcome } from '@belay/contracts';
import { openSqliteStore } from '@belay/store';
import { pin } from '../libs/core/src/testing/definition.ts';
import { inProcess } from '../test/support/in-process.ts';

const [SHORT, LONG] = [10, Number(process.argv[2] ?? 1000)];
const SAMPLES = 100;
const actor = { name: 'bench' };
const when = "thread.calls.exists(c, c.tool == 'pay' && c.args.order == args.order && c.status != 'denied')";

/** Each turn pays for the order that its message names. */
async function complete(_config: unknown, { messages }: Prompt): Promise<ModelAnswer> {
  const { role, text } = messages[messages.length - 1];
  const calls = role === 'user' ? [{ tool: 'pay', args: { order: text } }] : [];
  const charge = { usage: { inputTokens: 1, outputTokens: 1, totalTokens: 2 }, usd: 0 };
  return { ok: true, model: 'scripted', reply: { text: 'Done.', calls, finish: 'complete' }, charge };
}

let paid = 0;
const perform = async (): Promise<ToolOutcome> => ({ status: 'ok', result: { receipt: ++paid } });
const folder = mkdtempSync(join(tmpdir(), 'belay-threads-'));
const store = await openSqliteStore(join(folder, 'events.db'));
const { kit, guard, bus, close } = await inProcess({ store, folder, complete, perform });

const taken = { judged: 0, stored: 0 };
let askedAt = 0;
const [checkAnswer, ask] = [guard.checkAnswer.bind(guard), kit.ledger.ask.bind(kit.ledger)];
guard.checkAnswer = async (request) => {
  askedAt = performance.now();
  await checkAnswer(request);
  taken.stored = performance.now() - askedAt;
};
kit.ledger.ask = (name, request, options) => {
  if (name === 'record_checked_answer') taken.judged = performance.now() - askedAt;
  return ask(name, request, options);
};

let turns = 0;
async function turn(thread: string, order = `order-${turns}`): Promise<typeof taken> {
  const intent = { definition: 'shop', id: `turn-${turns++}`, intent: order, thread };
  await new Promise<void>((resolve, reject) => {
    const listening = bus.listen(TOPICS.settled(runIdOf('shop', intent.id)), () => {
      void listening.stop();
      resolve();
    });
    ask('submit', { intent, actor }).catch(reject);
  });
  return { ...taken };
}

const median = (values: number[]): number => values.toSorted((a, b) => a - b)[values.length >> 1];

try {
  const rules = [{ when, outcome: 'forbidden', reason: 'paid already' } as const];
  // The first source never has the order, so that both an index of results and one of words are searched.
  const from = [{ kind: 'tool', name: 'pay' } as const, { kind: 'user' } as const];
  const grounded =
    process.argv[3] === 'grounded' ? [{ arg: 'order', from, otherwise: 'forbidden' as const }] : undefined;
  const { definition } = pin({ tools: { pay: { grant: { rules, grounded } } } });
  await ask('publish', { bundle: { definitions: [definition], budgets: [], alerts: [] }, actor });
  for (let n = 0; n < LONG; n++) await turn('long');
  // In alternation, so that both meet the same store, heap and machine.
  const [short, long]: (typeof taken)[][] = [[], []];
  for (let sample = 0; sample < SAMPLES; sample++) {
    for (let n = 0; n < SHORT; n++) await turn(`short-${sample}`);
    short.push(await turn(`short-${sample}`));
    long.push(await turn('long'));
  }
  await turn('long', 'order-0');
  if (paid !== turns - 1) throw new Error(`${turns - 1} orders were paid ${paid} times.`);
  for (const measure of ['judged', 'stored'] as const) {
    const [early, late] = [short, long].map((samples) => median(samples.map((it) => it[measure])));
    console.log(
      `Until ${measure}: ${early.toFixed(2)} ms after ${SHORT} turns, ${late.toFixed(2)} ms after ${LONG}, ${(late / early).toFixed(2)} times`,
    );
  }
} finally {
  await close();
  await store.close();
  rmSync(folder, { recursive: true });
}
