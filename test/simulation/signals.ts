// Calls that wait for signals and for time. A long wait outlasts the simulation, so a signal that is lost leaves its run stuck.
import type { ModelCall } from '@belay/contracts';
import { HOUR } from '../../libs/core/src/testing/definition.ts';
import type { History } from './history.ts';
import { later } from './later.ts';
import type { Plans } from './outside.ts';
import type { Stage } from './workload.ts';
import { EPOCH } from './world.ts';

const actor = { name: 'operator', keyId: 'admin' };
const signal = { event: 'parcel.arrived', key: 'args.order' };

export const WAIT_TOOLS = {
  await: { effect: 'read', connection: { kind: 'wait', ms: 24 * HOUR, signal } },
  await_briefly: { effect: 'read', connection: { kind: 'wait', ms: 2500, signal } },
  pause: { effect: 'read', connection: { kind: 'wait', ms: 1500 } },
} as const;

/** Each order gets two signals, and no run has more than two long waits for one. */
export function awaitParcels(stage: Stage, plans: Plans): void {
  const { world, history, cluster, shape } = stage;
  const { random } = world;
  const sometime = (withinMs: number, act: () => Promise<unknown>): void => {
    later(stage, random.between(0, withinMs), act);
  };
  const plan = (...steps: ModelCall[][]): string => {
    const name = `plan-${1000 + plans.size}`;
    plans.set(name, steps);
    return name;
  };
  const call = (tool: string, order = random.between(1, 2)): ModelCall => ({ tool, args: { order } });
  // Random timing would seldom strike between storing a signal and handing it out.
  history.onSignalEvent = (event) => {
    if (event.type === 'signal_received' && event.calls > 0 && random.chance(0.3)) cluster.crashLedgers();
  };
  const child = plan([call('await')]);
  const intents = [
    plan([call('await', 1)], [call('await', 1)], [call('await_briefly', 1)]),
    plan([call('await_briefly'), call('pause')]),
    plan([{ tool: 'delegate', args: { intent: child } }]),
  ];
  for (const id of intents) {
    const intent = { definition: 'shop', id, intent: id, thread: shape.background ? id : undefined };
    sometime(1500, () => cluster.client.ask('submit', { intent, actor }, { patienceMs: Infinity }));
  }
  for (const key of [1, 2])
    for (const id of [`${key}-a`, `${key}-b`]) sometime(8000, () => send(stage, id, key));
}

/** Some senders go away once their signal is stored, though they have had no answer. */
async function send({ world, history, cluster }: Stage, id: string, key: number): Promise<void> {
  const request = { report: { id, event: signal.event, key, data: id }, actor };
  if (world.random.chance(0.3)) await cluster.client.ask('send_signal', request, { patienceMs: Infinity });
  while (!history.signals.some(({ event }) => event.type === 'signal_received' && event.id === id)) {
    await cluster.client.ask('send_signal', request, { patienceMs: 0 }).catch(() => {});
    await world.sleep(200);
  }
}

function received(history: History) {
  return history.signals.flatMap(({ event, stored }) =>
    event.type === 'signal_received' ? { ...event, key: event.id.split('-')[0], stored } : [],
  );
}

/** An erasure takes the signals under a key with the last run that waited for it, and a later run then finds none. */
function wasErased(history: History, signalId: string): boolean {
  const { stream, stored } = received(history).find(({ id }) => id === signalId)!;
  return history.signals.some(
    (it) => it.event.type === 'stream_erased' && it.event.stream === stream && it.stored.tick > stored.tick,
  );
}

export function awaitsErasedSignal(history: History, runId: string): boolean {
  const ended = history.all(runId, 'wait_ended').map(({ callId }) => callId);
  return history
    .all(runId, 'wait_started')
    .filter(({ callId }) => !ended.includes(callId))
    .some(({ key }) => received(history).some((it) => it.key === key && wasErased(history, it.id)));
}

export function* signalsAnswerOnce({ history }: Stage): Iterable<string> {
  const signals = received(history);
  if (new Set(signals.map(({ id }) => id)).size < signals.length) yield 'A signal was stored twice.';
  for (const runId of history.runs.keys()) {
    const heard = new Set<string>();
    for (const { callId, signal: answer } of history.all(runId, 'wait_ended')) {
      if (answer === undefined) continue;
      const joined = history.signals.find(
        ({ event }) => event.type === 'waiter_joined' && event.callId === callId,
      );
      const wasWaiting =
        joined && joined.stored.tick < signals.find(({ id }) => id === answer.id)!.stored.tick;
      if (heard.has(answer.id) && !wasWaiting) yield `The signal ${answer.id} answered run ${runId} again.`;
      heard.add(answer.id);
    }
  }
}

export function* waitsEndTruly({ history }: Stage): Iterable<string> {
  for (const runId of history.runs.keys()) {
    const ends = history.all(runId, 'wait_ended');
    const heard = [...(history.startOf(runId).signalIds ?? []), ...ends.map((it) => it.signal?.id)];
    for (const { callId, at, hash, signal: answer } of ends) {
      const isIt = (it: { callId: string }): boolean => it.callId === callId;
      const { key, until } = history.all(runId, 'wait_started').find(isIt)!;
      const claimed = history.decided.get(history.all(runId, 'tool_called').find(isIt)!.hash)!;
      const inTime = received(history).filter((it) => it.key === key && it.at < until);
      if (ends.filter(isIt).length > 1) yield `The wait ${callId} ended twice.`;
      if (answer && !inTime.some(({ id }) => id === answer.id))
        yield `${callId} got a foreign or late signal.`;
      // A clock may step back between the decision and its event.
      const trulyAt = new Date(EPOCH + history.decided.get(hash)!.at).toISOString();
      if (!answer && at < until && trulyAt < until) yield `${callId} timed out early.`;
      const unheard = inTime.filter(({ id }) => !heard.includes(id) && !wasErased(history, id));
      if (!answer && unheard.some(({ stored }) => stored.tick < claimed.tick))
        yield `${callId} timed out, though its signal was kept.`;
    }
  }
}
