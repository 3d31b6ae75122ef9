// Runs that a model outage ends after a write, and two people who ask for each retry at once.
import { RefusedError, type ModelCall } from '@belay/contracts';
import type { History } from './history.ts';
import { later } from './later.ts';
import type { Plans } from './outside.ts';
import { nameOf } from './safety.ts';
import type { Stage } from './workload.ts';
import { runIdFor } from './naming.ts';

const actor = { name: 'operator', keyId: 'admin' };
/** A run may wait for a person for good, so its asker gives up. */
const ASKS_UNTIL_MS = 30_000;
const post = (order: number): ModelCall => ({ tool: 'post', args: { order } });

/** A step that posts the order 0 finds the model down, until a run of its plan has been retried. */
export function isOutage(history: History, plan: string, calls: readonly ModelCall[]): boolean {
  const isRetry = (runId: string) =>
    history.startOf(runId).retryOf !== undefined && history.all(runId, 'user_intent')[0]?.intent === plan;
  return calls.some(({ args }) => args['order'] === 0) && ![...history.runs.keys()].some(isRetry);
}

export function askForRetries(stage: Stage, plans: Plans): void {
  const { world, cluster } = stage;
  const { random } = world;
  if (!random.chance(0.15)) return;
  const plan = `plan-${200 + plans.size}`;
  plans.set(plan, [[post(1)], [post(0), post(1)]]);
  const thread = random.pick([undefined, 'retries']);
  for (let left = random.between(1, 2); left > 0; left--) {
    const intent = { definition: 'shop', id: `${plan}-${left}`, intent: plan, thread };
    later(stage, random.between(0, 1500), async () => {
      await cluster.client.ask('submit', { intent, actor }, { patienceMs: Infinity });
      await retryTwiceOver(stage, runIdFor('shop', intent.id));
    });
  }
}

/** A retry that fails is retried too. */
async function retryTwiceOver({ world, history, cluster }: Stage, first: string): Promise<void> {
  const ask = (runId: string) =>
    cluster.client.ask('retry_run', { runId, actor }, { patienceMs: Infinity }).then(
      (retry) => retry.runId,
      (error: unknown) => {
        if (!(error instanceof RefusedError) || error.refusal.code !== 'conflict') throw error;
      },
    );
  let runId = first;
  for (let left = 2; left > 0 && world.now < ASKS_UNTIL_MS; await world.sleep(500)) {
    const end = history.endOf(runId);
    if (end?.status === 'completed') return;
    if (end === undefined) continue;
    const answers = new Set((await Promise.all([ask(runId), ask(runId)])).filter((it) => it !== undefined));
    if (answers.size > 1) history.surprises.push(`Run ${runId} was given ${answers.size} retries.`);
    [runId = runId] = answers;
    left -= answers.size;
  }
}

export function* retriesStartOnce({ history }: Stage): Iterable<string> {
  const starts = [...history.runs.keys()].map((runId) => history.startOf(runId));
  for (const { runId, intentId, thread, requester } of starts) {
    const asked = history.all(runId, 'sequel_requested').filter(({ kind }) => kind === 'retry');
    const retries = starts.filter(({ retryOf }) => retryOf === runId);
    if (retries.length !== Math.min(1, asked.length)) yield `Run ${runId} has ${retries.length} retries.`;
    if (retries.some((it) => it.intentId !== intentId || it.thread !== thread || it.requester !== requester))
      yield `The retry of run ${runId} has another intent, thread or requester.`;
  }
}

export function* retriesRepeatNoWrite({ history }: Stage): Iterable<string> {
  const originsOf = (runId: string): string[] => {
    const { retryOf } = history.startOf(runId);
    return retryOf === undefined ? [] : [retryOf, ...originsOf(retryOf)];
  };
  const posts = history.starts.filter(({ tool, runId }) => tool.name === 'post' && history.runs.has(runId));
  for (const start of posts) {
    const origins = originsOf(start.runId);
    const made = posts.find(
      ({ runId, args, landed, misjudged }) =>
        origins.includes(runId) && args['order'] === start.args['order'] && landed && !misjudged,
    );
    if (made) yield `${nameOf(start)} repeats ${made.callId}, which took effect before the retry.`;
  }
}
