// A budget whose window rolls over. Every seed passes a midnight that ends an hour, a day and a month.
import type { Shape } from './definitions.ts';
import { later } from './later.ts';
import type { Plans } from './outside.ts';
import type { Stage } from './workload.ts';
import { CLOCK_STEP_MS, EPOCH, MIDNIGHT, MOST_SKEW_MS } from './world.ts';

/** Before midnight, and after it. */
export const WINDOWS: Record<Shape['moneyPer'], readonly string[]> = {
  total: ['total'],
  hour: ['2026-02-28T23+00:00', '2026-03-01T00+00:00'],
  day: ['2026-02-28', '2026-03-01'],
  month: ['2026-02', '2026-03'],
};

/** Faults hold nearly every payment up until after midnight, so the first of these two is given time before they begin. */
export async function payAcrossMidnight(stage: Stage, plans: Plans): Promise<void> {
  const actor = { name: 'operator', keyId: 'admin' };
  for (const ms of [0, MIDNIGHT - EPOCH + 2 * MOST_SKEW_MS]) {
    const id = `plan-${3000 + plans.size}`;
    plans.set(id, [[{ tool: 'send', args: { amount: 1 } }]]);
    const intent = { definition: 'shop', id, intent: id };
    later(stage, ms, () => stage.cluster.client.ask('submit', { intent, actor }, { patienceMs: Infinity }));
  }
  await stage.world.sleep(700);
}

/** Near midnight either window is right, since clocks differ. */
export function* windowsRollOver({ world, history, shape }: Stage): Iterable<string> {
  const [before, after] = WINDOWS[shape.moneyPer];
  if (after === undefined) return;
  const skewMs = world.mostSkewMs + (world.counts['fault: clock'] ? CLOCK_STEP_MS : 0);
  const paid = new Map<string | undefined, number>();
  for (const { tool, landed, misjudged, runId, callId, args, durable } of history.starts) {
    if (!landed || misjudged || !['pay', 'send'].includes(tool.name)) continue;
    const grant = history
      .all(runId, 'permission_check')
      .findLast((it) => it.callId === callId && it.holds && it.seq < durable);
    const window = grant?.holds?.find(({ budget }) => budget === 'money')?.window;
    paid.set(window, (paid.get(window) ?? 0) + Number(args['amount']));
    const mayBeBefore = grant && Date.parse(grant.judgedAt) - 2 * skewMs < MIDNIGHT;
    const mayBeAfter = grant && EPOCH + history.decided.get(grant.hash)!.at + skewMs >= MIDNIGHT;
    if (!(window === before && mayBeBefore) && !(window === after && mayBeAfter))
      yield `${callId} was paid from the window ${window}, though it was judged at ${grant?.judgedAt}.`;
  }
  for (const [window, amount] of paid)
    if (amount > shape.moneyLimit)
      yield `The tools paid out ${amount} in ${window}, from a budget of ${shape.moneyLimit}.`;
  if (paid.size > 1) world.count('paid in two windows');
}
