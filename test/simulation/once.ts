// An "only once" rule, which the turns of a thread and their parallel children all try to pass.
import type { ModelCall, Rule } from '@belay/contracts';
import type { History } from './history.ts';
import { later } from './later.ts';
import type { Plans } from './outside.ts';
import type { Stage } from './workload.ts';

const actor = { name: 'operator', keyId: 'admin' };

export const ONCE: Rule = {
  when: "thread.calls.exists(c, c.tool == 'refund' && c.args.order == args.order && c.status != 'denied')",
  outcome: 'forbidden',
  reason: 'one refund for each order',
};

export function askForRefunds(stage: Stage, plans: Plans): void {
  const { world, cluster } = stage;
  const { random } = world;
  if (!random.chance(0.2)) return;
  const plan = (...calls: ModelCall[]): string => {
    const name = `plan-${100 + plans.size}`;
    plans.set(name, [calls]);
    return name;
  };
  const refund = (order: number): ModelCall => ({ tool: 'refund', args: { order, amount: 1 } });
  const child = (): ModelCall => ({ tool: 'delegate', args: { intent: plan(refund(1)) } });
  const turns = [plan(child(), child(), child(), refund(2)), plan(refund(random.between(1, 2)))];
  for (const id of turns) {
    const intent = { definition: 'shop', id, intent: id, thread: 'refunds' };
    later(stage, random.between(0, 1500), () =>
      cluster.client.ask('submit', { intent, actor }, { patienceMs: Infinity }),
    );
  }
}

/** A call is granted once for each order. Another may be only after the first has been denied in the end, or erased. */
export function* onlyOnce({ history }: Stage): Iterable<string> {
  const granted = new Map<string, { runId: string; callId: string }>();
  for (const [index, { tool, args, runId, callId }] of history.starts.entries()) {
    if (tool.name !== 'refund' || wasDenied(history, runId, callId)) continue;
    const order = JSON.stringify(args['order']);
    const first = granted.get(order);
    if (first === undefined || (history.erased.get(first.runId) ?? Infinity) <= index)
      granted.set(order, { runId, callId });
    else if (first.callId !== callId)
      yield `Order ${order} was refunded by ${first.callId}, and again by ${callId}.`;
  }
}

function wasDenied(history: History, runId: string, callId: string): boolean {
  return history.all(runId, 'tool_result').some((it) => it.callId === callId && it.cause === 'denied');
}
