// A steady load of runs that write to a shop which deduplicates nothing, and the judge of what became of them.
// It uses no test runner, so a script can load it too (with jiti).
import { deepStrictEqual } from 'node:assert';
import { setTimeout as sleep } from 'node:timers/promises';
import { settingsFor, until } from './belay.ts';
import { startModelServer } from './model-server.ts';
import { auto, gate } from './scripted.ts';
import { json, startToolServer } from './tool-server.ts';

const WRITES_PER_RUN = 2;
const SEND_EVERY_MS = 250;
const MOST_OPEN = 12;
const RESEND_MS = 100;
const ANSWER_MS = 3000;
const LOOK_AGAIN_MS = 200;
const JUDGE_PATIENCE_MS = 120_000;

/** `pay` has no reconciler, so that nothing but a person's word can excuse a second attempt. */
function filesFor(model, shop) {
  return {
    'belay.yaml': settingsFor(model, { retry: { attempts: 100 } }),
    'tools/pay.yaml': {
      name: 'pay',
      timeout: '1s',
      settlesWithin: '0s',
      retry: { attempts: 20 },
      http: { url: shop.url },
    },
    'agents/payer.yaml': { name: 'payer', instructions: 'Pay.', tools: [auto('pay')] },
  };
}

/** Holds the next few requests of a kind unanswered, so that a fault is sure to meet work in flight. */
function createTraps() {
  const traps = new Set<{ kind; count; ids; released }>();
  return {
    async pass(kind, id) {
      const trap = [...traps].find((it) => it.kind === kind);
      if (trap === undefined) return;
      if (trap.ids.push(id) === trap.count) traps.delete(trap);
      await trap.released;
    },
    async hold(kind: 'model' | 'write', count = 2) {
      const { open, opened } = gate();
      const trap = { kind, count, ids: [] as string[], released: opened };
      traps.add(trap);
      await until(() => trap.ids.length === count, `${count} requests of the kind ${kind}`);
      return { ids: trap.ids, release: open };
    },
  };
}

/** Plays the person who is asked whether a write took effect, and who looks in the shop's record. */
async function settleDoubts(belay, writesOf) {
  const { body } = await belay.request('GET', '/api/approvals?kind=uncertain');
  for (const { approvalId, args } of body.approvals ?? []) {
    const decision = writesOf(args.id).includes(args.step) ? 'happened' : 'retry';
    // A late result may have settled it meanwhile.
    await belay.request('POST', `/api/approvals/${approvalId}`, { decision });
  }
}

/** While Belay cannot answer, this gives its problem document. */
async function readRun(belay, runId) {
  const { status, body } = await belay.request('GET', `/api/agent-runs/${runId}`);
  if (status === 404) throw new Error(`The accepted run ${runId} is lost.`);
  return body;
}

function judgeRun({ intentId, status, outcome, events }, writes) {
  const ends = events.filter(({ type }) => type === 'run_ended').length;
  const once = [...Array(WRITES_PER_RUN).keys()];
  deepStrictEqual(
    { intentId, status, outcome, ends, writes },
    { intentId, status: 'completed', outcome: `Paid ${intentId}.`, ends: 1, writes: once },
  );
}

/** Serve `files`, then call `start`. Call `close` when done. */
export async function createLoad() {
  const traps = createTraps();
  /** Intents that have been sent, and whose last model request has not come. */
  const open = new Set<string>();
  const unanswered = new Set<string>();
  /** Run ids, by intent id. */
  const accepted = new Map<string, string>();
  const judged = new Map();
  let producers;
  let timer;

  const model = await startModelServer(async ({ messages }) => {
    const id = messages[1].content;
    const step = messages.filter(({ role }) => role === 'tool').length;
    await traps.pass('model', id);
    if (step < WRITES_PER_RUN) return { calls: [{ name: 'pay', args: { id, step } }] };
    open.delete(id);
    return { text: `Paid ${id}.` };
  });
  const shop = await startToolServer(async ({ body }) => {
    await traps.pass('write', body.id);
    return json({ paid: true });
  });
  const writesOf = (id) => shop.requests.filter(({ body }) => body.id === id).map(({ body }) => body.step);

  /** As a producer should: the same id again, until it sees the run. */
  async function send(id, submit) {
    open.add(id);
    unanswered.add(id);
    while (unanswered.has(id)) {
      const answered = submit({ definition: 'payer', id, intent: id }).then(
        ({ runId }) => accepted.set(id, runId) && unanswered.delete(id),
        () => sleep(RESEND_MS),
      );
      await Promise.race([answered, sleep(ANSWER_MS, undefined, { ref: false })]);
    }
  }

  function sendNext() {
    const count = accepted.size + unanswered.size;
    void send(`load-${count}`, producers[count % producers.length]);
    return `load-${count}`;
  }

  return {
    files: filesFor(model, shop),
    shop,
    accepted,
    modelCallsOf: (id) => model.requests.filter(({ messages }) => messages[1].content === id).length,
    hold: traps.hold,

    /** Intents go through each of `ways` in turn. A way gives the summary of a run that Belay has accepted. */
    start(...ways: ((intent) => Promise<{ runId: string }>)[]) {
      producers = ways;
      timer = setInterval(() => open.size < MOST_OPEN && sendNext(), SEND_EVERY_MS);
    },

    /** Sends intents now, however many runs are open. Gives their ids. */
    burst: (count) => Array.from({ length: count }, sendNext),

    /** Sends no new intents, and waits until every one sent is accepted. */
    async stop() {
      clearInterval(timer);
      await until(() => unanswered.size === 0, 'every intent to be accepted');
    },

    /**
     * Call it once a fault is over. Throws unless every run accepted so far completes, once, and the shop has each
     * of its writes exactly once. Gives their trajectories by intent id.
     */
    async judge(belay) {
      const wanted = [...accepted];
      const allEnded = async () => {
        const left = wanted.filter(([id]) => !judged.has(id));
        const runs = await Promise.all(left.map(([, runId]) => readRun(belay, runId)));
        for (const run of runs) if (run.endedAt) judged.set(run.intentId, run);
        if (runs.some(({ status }) => status === 'waiting')) await settleDoubts(belay, writesOf);
        return runs.every(({ endedAt }) => endedAt) || sleep(LOOK_AGAIN_MS);
      };
      await until(allEnded, 'every accepted run to end', JUDGE_PATIENCE_MS);
      // The earlier ones again, since a repeat can come after its run has ended.
      for (const [id, run] of judged) judgeRun(run, writesOf(id));
      return judged;
    },

    async close() {
      clearInterval(timer);
      unanswered.clear();
      await Promise.all([model.close(), shop.close()]);
    },
  };
}
