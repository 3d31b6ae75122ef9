// The outside system. Its record of effects is what Belay is judged by.
import { setTimeout as sleep } from 'node:timers/promises';
import { json, startToolServer } from '../support/tool-server.ts';
import { callName, type Effect } from './judge.ts';

/** Between an effect and its answer, which is when the loss of an executor leaves doubt. */
const ANSWER_AFTER_MS = 40;
/** Some writes land after their reconciler has said no or the person has said `retry`, and within `settlesWithin`. */
const LATE_WRITES = { every: 25, afterMs: 7500 };

function toolsAt(url: string) {
  const tool = (name, rest = {}) => ({
    name,
    timeout: '1s',
    settlesWithin: '8s',
    retry: { attempts: 20 },
    http: { url: `${url}/${name}` },
    ...rest,
  });
  const args = { id: '{{ args.id }}', step: '{{ args.step }}' };
  return [
    tool('pay'),
    tool('ship'),
    tool('refund', { reconcile: { tool: 'find', args, happened: 'result.found' } }),
    tool('credit', { effect: 'idempotent' }),
    tool('find', { effect: 'read' }),
  ];
}

/** Only `credit` deduplicates, and only by its idempotency key. */
export async function startShop(host: string) {
  const effects: Effect[] = [];
  const done = new Set<string>();
  const creditKeys = new Set();
  let unanswered = 0;
  let writes = 0;

  const server = await startToolServer(async ({ path, headers, body }) => {
    const call = callName(body);
    if (path === '/find') return json({ found: done.has(call) });
    if (path !== '/credit' && ++writes % LATE_WRITES.every === 0) await sleep(LATE_WRITES.afterMs);
    const key = headers['idempotency-key'];
    if (!creditKeys.has(key)) effects.push({ call, amount: body.amount });
    if (path === '/credit') creditKeys.add(key);
    done.add(call);
    unanswered++;
    await sleep(ANSWER_AFTER_MS);
    unanswered--;
    return json({ done: true });
  }, host);

  return {
    tools: toolsAt(server.url),
    effects,
    hasDone: (args) => done.has(callName(args)),
    isWriting: () => unanswered > 0,
    close: server.close,
  };
}
