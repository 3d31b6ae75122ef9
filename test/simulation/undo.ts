// Runs that write, themselves and through a child, and are then undone: by `undoOn`, or by people who ask twice at once.
import { RefusedError, type Definition, type ModelCall } from '@belay/contracts';
import { AGENT_TOOL, pin, type Sketch, type ToolSketch } from '../../libs/core/src/testing/definition.ts';
import type { History, ToolStart } from './history.ts';
import { later } from './later.ts';
import type { Plans } from './outside.ts';
import { nameOf } from './safety.ts';
import type { Stage } from './workload.ts';
import { runIdFor } from './naming.ts';

const actor = { name: 'operator', keyId: 'admin' };
/** A run may wait for a person for good, so its asker gives up. */
const ASKS_UNTIL_MS = 60_000;
export const CREDIT = { name: 'credit', limit: '100', per: 'total', timezone: 'UTC' } as const;

/** The child's undo needs review, since it does not list the tool. */
export function undoingAgents(common: Sketch, tool: ToolSketch): Definition[] {
  const charge = {
    ...tool,
    undo: { tool: 'repay', args: { order: '{{ args.order }}' } },
    grant: { spend: [{ budget: CREDIT.name, amount: '1' }] },
  };
  const repay = { ...tool, reconcile: { tool: 'find', args: {}, happened: 'result.found' } };
  const find = { ...tool, effect: 'read', grant: null } as const;
  const delegate = { ...AGENT_TOOL, connection: { kind: 'agent', definition: 'courier' } } as const;
  const undoOn: Sketch['undoOn'] = ['stopped', 'cancelled'];
  const shared = { ...common, undoOn, loop: { maxSteps: 2 } };
  return [
    pin({ ...shared, name: 'returns', tools: { charge, repay, find, delegate } }),
    pin({ ...shared, name: 'courier', tools: { charge, repay: { ...tool, grant: null } } }),
  ].map(({ definition }) => definition);
}

export function askForUndos(stage: Stage, plans: Plans): void {
  const { world, cluster } = stage;
  const { random } = world;
  let orders = 0;
  const charge = (): ModelCall => ({ tool: 'charge', args: { order: ++orders } });
  // A plan of two steps is stopped by its limit, and so undoes itself.
  const plan = (...first: ModelCall[]): string => {
    const name = `plan-${300 + plans.size}`;
    plans.set(name, random.chance(0.5) ? [first] : [first, [charge()]]);
    return name;
  };
  const thread = random.pick([undefined, 'returns']);
  for (let left = 2; left > 0; left--) {
    const id = plan(charge(), { tool: 'delegate', args: { intent: plan(charge()) } });
    const intent = { definition: 'returns', id, intent: id, thread };
    later(stage, random.between(0, 1500), async () => {
      await cluster.client.ask('submit', { intent, actor }, { patienceMs: Infinity });
      await undoAgainAndAgain(stage, runIdFor('returns', id));
    });
  }
}

async function undoAgainAndAgain({ world, history, cluster }: Stage, runId: string): Promise<void> {
  const ask = (id: string) =>
    cluster.client.ask('undo_run', { runId: id, actor }, { patienceMs: Infinity }).catch((error: unknown) => {
      if (!(error instanceof RefusedError) || error.refusal.code !== 'conflict') throw error;
    });
  for (let left = world.random.between(0, 3); left > 0 && world.now < ASKS_UNTIL_MS;) {
    await world.sleep(world.random.between(200, 3000));
    if (history.endOf(runId) === undefined) continue;
    const family = familyOf(history, runId);
    await Promise.all([ask(runId), ask(world.random.pick(family))]);
    left--;
  }
}

function familyOf(history: History, runId: string): string[] {
  const children = history.all(runId, 'tool_called').flatMap(({ childRunId }) => childRunId ?? []);
  return [runId, ...children.filter((it) => history.runs.has(it))];
}

function landings(history: History, tool: string, order?: unknown): ToolStart[] {
  return history.starts.filter(
    (it) => it.tool.name === tool && it.landed && (order === undefined || it.args['order'] === order),
  );
}

/** A child that a person has retried charges its order again, and each charge is then undone by itself. */
export function* writesAreUndoneOnce({ history }: Stage): Iterable<string> {
  const undone = new Set<string>();
  for (const start of landings(history, 'repay').filter(({ misjudged }) => !misjudged)) {
    const { undoes } = history.all(start.runId, 'undo_proposed').find((it) => it.callId === start.callId)!;
    if (undone.has(undoes.callId)) yield `${nameOf(start)} undid ${undoes.callId} a second time.`;
    if (!history.attemptsAt(undoes.callId).some(({ landed }) => landed))
      yield `${nameOf(start)} undid ${undoes.callId}, which never took effect.`;
    undone.add(undoes.callId);
  }
}

export function* amountsReturnOnce({ history }: Stage): Iterable<string> {
  const repaid = landings(history, 'repay').length;
  if (history.returned > repaid) yield `${history.returned} went back to the budget, for ${repaid} undone.`;
}

export function* undosAreHonest({ history }: Stage): Iterable<string> {
  for (const runId of history.runs.keys()) {
    const { undoOf } = history.startOf(runId);
    if (undoOf === undefined) continue;
    if (history.all(runId, 'model_selected').length > 0) yield `The undo ${runId} called a model.`;
    if (history.endOf(runId)?.status !== 'completed') continue;
    const family = familyOf(history, undoOf);
    for (const start of landings(history, 'charge').filter((it) => family.includes(it.runId)))
      if (!start.misjudged && landings(history, 'repay', start.args['order']).length === 0)
        yield `The undo ${runId} completed, but ${start.callId} still stands.`;
  }
}

export function* undosStart({ history }: Stage): Iterable<string> {
  for (const runId of history.runs.keys()) {
    const asked = history.all(runId, 'sequel_requested').filter(({ kind }) => kind === 'undo');
    for (const { sequelId } of asked)
      if (!history.runs.has(sequelId)) yield `The undo of run ${runId} was asked for, and never started.`;
    const hasWritten = history
      .all(runId, 'tool_result')
      .some((it) => it.tool === 'charge' && it.ok && !it.late);
    const isOwed = history.endOf(runId)?.status === 'stopped' && !history.startOf(runId).undoOf && hasWritten;
    if (isOwed && asked.length === 0) yield `Run ${runId} stopped after a write, and undoOn did nothing.`;
  }
}

/** The approval or the run that an undo says it waits for. */
export function awaitedByUndo(
  history: History,
  runId: string,
): { runId: string; approvalId?: string } | undefined {
  const last = history
    .eventsOf(runId)
    .findLast(({ type }) => type.startsWith('undo_') && type !== 'undo_planned');
  const found = last?.type === 'undo_waiting' ? /\b([0-9a-f]{24})(-\d+)?\b/.exec(last.reason) : null;
  return found ? { runId: found[1], ...(found[2] && { approvalId: found[0] }) } : undefined;
}
