// Triggers: what a seed publishes and sends, and the checker of what came of it.
import { isDeepStrictEqual } from 'node:util';
import type { EventOf, FiringEvent, Trigger } from '@belay/contracts';
import type { History } from './history.ts';
import type { Plans } from './outside.ts';
import type { Stage } from './workload.ts';
import { MIDNIGHT } from './world.ts';

export type TriggerKind = keyof typeof TRIGGERS;

const PLAN = 'plan-0';
/** Seconds after midnight. The schedule's next time is then a year away, so that the seed can come to rest. */
const TIMES = [1, 4, 7];

export const TRIGGERS = {
  schedule: { kind: 'schedule', schedule: `${TIMES.join()} 0 0 1 3 *`, intent: PLAN },
  subject: { kind: 'subject', subject: 'orders', intent: PLAN },
  worklist: {
    kind: 'subject',
    subject: 'lists',
    intent: PLAN,
    forEach: { tool: 'look', args: {}, items: 'input.items', id: 'item', input: { cause: '{{ item }}' } },
  },
} satisfies Record<string, Trigger>;

/** Some orders have an id, and those are sometimes sent twice. The lists overlap. */
export function sendMessages({ world, shape, cluster }: Stage, plans: Plans): void {
  const { random } = world;
  const { subjects } = cluster.bus;
  const sometime = (send: () => void) => world.surelyAfter(random.between(0, 6000), send);
  if (shape.trigger) plans.set(PLAN, [[{ tool: 'send', args: { amount: 2 } }]]);
  for (const n of [1, 2, 3]) {
    if (shape.trigger === 'subject') {
      const cause = `order-${n}`;
      const copies = random.pick([[undefined], [undefined], [cause], [cause, cause]]);
      for (const id of copies) sometime(() => subjects.publish('orders', { cause }, id));
    } else if (shape.trigger === 'worklist' && n < 3) {
      sometime(() => subjects.publish('lists', { items: [`item-${n}`, `item-${n + 1}`] }));
    }
  }
}

export function* triggersRunOnce(stage: Stage): Iterable<string> {
  const { history, shape, cluster } = stage;
  const ran = causesOfRuns(history);
  for (const cause of new Set(ran)) {
    const count = ran.filter((it) => it === cause).length;
    if (count > 1) yield `${cause} made ${count} runs.`;
    if (shape.trigger === 'schedule' && !TIMES.map(timeOf).includes(cause))
      yield `${cause} made a run, but is no time of the schedule.`;
  }
  for (const { fate, body } of cluster.bus.subjects.messages) {
    if (fate === 'held') yield `No ledger took the message ${JSON.stringify(body)}.`;
    const stored = firings(history, 'firing_started').some(({ input }) => isDeepStrictEqual(input, body));
    if (fate === 'taken' && !stored) yield `The message ${JSON.stringify(body)} left the bus with no firing.`;
  }
  if (isHalted(history)) return;
  const ended = new Set(firings(history, 'firing_ended').map(({ firingId }) => firingId));
  for (const { firingId } of firings(history, 'firing_started'))
    if (!ended.has(firingId)) yield `The firing ${firingId} never ended.`;
  for (const cause of owed(stage)) if (!ran.includes(cause)) yield `${cause} made no run.`;
}

/** Earlier times of a schedule may be skipped, a wipe may take a message, and a list's read may be refused. */
function owed({ history, shape, cluster }: Stage): string[] {
  if (shape.trigger === 'schedule') return [timeOf(TIMES.at(-1)!)];
  if (shape.trigger === 'worklist')
    return firings(history, 'list_read').flatMap(({ items }) => items as string[]);
  return cluster.bus.subjects.messages.flatMap(({ fate, body }) =>
    fate === 'wiped' ? [] : (body['cause'] as string),
  );
}

/** For each run that a trigger started: its order, its item or its time. */
function causesOfRuns(history: History): string[] {
  return [...history.runs.keys()].flatMap((runId) => {
    const [asked] = history.all(runId, 'user_intent');
    if (asked?.intent !== PLAN) return [];
    const { firingId } = history.startOf(runId).metadata;
    const firing = firings(history, 'firing_started').find((it) => it.firingId === firingId);
    return (asked.input['cause'] as string | undefined) ?? firing!.dueAt;
  });
}

export function hasHaltedFiring(history: History, runId: string): boolean {
  const firingId = history.startOf(runId).metadata?.['firingId'];
  const hasEnded = firings(history, 'firing_ended').some((it) => it.firingId === firingId);
  return firingId !== undefined && !hasEnded && isHalted(history);
}

/** Whether a halt on the whole shop is still in force. */
function isHalted({ stops }: History): boolean {
  const shop = { definition: 'shop', keyId: 'none' } as EventOf<'run_started'>;
  return [...stops.values()].some(({ covers, lifted }) => !lifted && covers(shop, undefined));
}

function timeOf(second: number): string {
  return new Date(MIDNIGHT + second * 1000).toISOString();
}

function firings<Type extends FiringEvent['type']>(history: History, type: Type) {
  return history.firings.filter((event): event is FiringEvent & { type: Type } => event.type === type);
}
