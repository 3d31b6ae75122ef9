// Who answers an approval, and what must hold of quorums, confirmations and later messages.
import { RefusedError, type Actor, type ApprovalDecision, type EventOf, type Rule } from '@belay/contracts';
import type { Shape } from './definitions.ts';
import type { History, Moment, ToolStart } from './history.ts';
import { nameOf } from './safety.ts';
import type { Ask, Stage } from './workload.ts';

/** An `approve` that someone sent, whether or not Belay took it. */
export interface Ballot {
  readonly callId: string;
  readonly kind: string;
  readonly name: string;
  readonly amount: unknown;
  readonly made: Moment;
}

const QUORUM_ABOVE = 6;
const CONFIRM_ABOVE = 3;
const FINANCE = ['fay', 'fred', 'flo'];
const OPERATOR = { name: 'operator', keyId: 'admin' };

const holder = (name: string, role: string): Actor => ({
  name,
  keyId: `key_${name}`,
  roles: [{ name: role, scopes: [] }],
});

/** Such a seed keeps to the calls that need them, which would otherwise be rare. */
export function needsPeople({ quorum, confirms }: Shape): boolean {
  return quorum || confirms;
}

export function peopleRules({ quorum, confirms }: Shape): Rule[] {
  const above = (amount: number) => ({ when: `args.amount > ${amount}`, reason: `above ${amount}` });
  return [
    ...(quorum ? [{ ...above(QUORUM_ABOVE), outcome: 'review', by: 'finance', quorum: 2 } as const] : []),
    ...(confirms ? [{ ...above(CONFIRM_ABOVE), outcome: 'confirm' } as const] : []),
  ];
}

/** Some who have no say try too, and some vote twice. Only the first voter edits or rejects. */
export async function answer(
  { world, history }: Stage,
  ask: Ask,
  { approvalId, runId, callId, kind, args, quorums }: EventOf<'approval_requested'>,
  decision: ApprovalDecision,
): Promise<void> {
  const { random } = world;
  const { requester: name, keyId } = history.startOf(runId);
  const send = async (actor: Actor, said: ApprovalDecision, turn: number): Promise<void> => {
    const messages = (await ask('read_approval', { approvalId }))?.laterMessages;
    const seen = random.chance(0.2) ? undefined : messages?.at(-1)?.id;
    await world.sleep(random.between(0, 300));
    if (said.decision === 'approve')
      history.ballots.push({
        callId,
        kind,
        name: actor.name,
        amount: (said.args ?? args)['amount'],
        made: history.moment(),
      });
    const request = { approvalId, actor, decision: { ...said, seen }, requestId: `${turn}-on-${approvalId}` };
    await ask('decide_approval', request);
  };
  const outsider = (actor: Actor) =>
    send(actor, { decision: 'approve' }, -1).catch((error: unknown) => {
      if (!(error instanceof RefusedError) || error.refusal.code !== 'forbidden') throw error;
    });
  if (kind === 'confirm') {
    if (random.chance(0.3)) await outsider(holder('fay', 'finance'));
    return send({ name, keyId }, decision, 0);
  }
  if (quorums === undefined) return send(OPERATOR, decision, 0);
  if (random.chance(0.3)) await outsider(random.pick([OPERATOR, holder('sam', 'support')]));
  const voters = Array.from({ length: random.between(2, 4) }, () => holder(random.pick(FINANCE), 'finance'));
  // The others approve, and may make the quorum before the first has said no.
  if (decision.decision !== 'approve')
    history.decisions.push({ callId, decision: 'approve', force: false, made: history.moment() });
  await Promise.all(
    voters.map((voter, turn) => send(voter, turn === 0 ? decision : { decision: 'approve' }, turn)),
  );
}

export function* noCallWithoutConsent({ history, shape }: Stage): Iterable<string> {
  for (const start of history.starts.filter(({ tool, readOnly }) => tool.name === 'pay' && !readOnly)) {
    const amount = Number(start.args['amount']);
    const who = (kind: string, since = 0) =>
      history.ballots
        .filter((it) => it.callId === start.callId && it.kind === kind && it.amount === amount)
        .filter(({ made }) => made.tick > since && made.tick < start.started.tick)
        .map(({ name }) => name);
    const finance = new Set(
      who('review', lastRetry(history, start)).filter((name) => FINANCE.includes(name)),
    );
    if (shape.quorum && amount > QUORUM_ABOVE && finance.size < 2)
      yield `${nameOf(start)} started with ${finance.size} of its 2 votes from finance.`;
    if (
      shape.confirms &&
      amount > CONFIRM_ABOVE &&
      !who('confirm').includes(history.startOf(start.runId).requester)
    )
      yield `${nameOf(start)} started, though its customer had not confirmed that amount.`;
    if (amount > 5 && who('review').length === 0)
      yield `${nameOf(start)} started, though no staff had approved that amount.`;
  }
}

function lastRetry(history: History, { runId, callId, durable }: ToolStart): number {
  const retry = history
    .all(runId, 'approval_decided')
    .findLast((it) => it.callId === callId && it.decision === 'retry' && it.seq < durable);
  return retry ? history.decided.get(retry.hash)!.tick : 0;
}

/** No review is approved past a message that had been accepted, and no confirmation is left in a message's way. */
export function* messagesAreHeeded({ history }: Stage): Iterable<string> {
  const order = [...history.runs.keys()];
  for (const runId of order) {
    const root = rootOf(history, runId);
    const later = history.accepted.filter(
      ({ summary }) =>
        root.thread !== null &&
        summary.thread === root.thread &&
        order.indexOf(summary.runId) > order.indexOf(root.runId),
    );
    const decisions = [...history.all(runId, 'approval_voted'), ...history.all(runId, 'approval_decided')];
    for (const { approvalId, kind } of history.all(runId, 'approval_requested')) {
      const own = decisions.filter((it) => it.approvalId === approvalId);
      const isPending = ![...own, ...history.all(runId, 'approval_withdrawn')].some(
        (it) => it.approvalId === approvalId,
      );
      const waits = later.some(({ summary }) => !history.endOf(summary.runId));
      if (kind === 'confirm' && isPending && waits)
        yield `A message waits behind the confirmation ${approvalId}.`;
      for (const { hash, seen = '' } of own.filter(
        (it) => !('decision' in it) || it.decision === 'approve',
      )) {
        const missed = later.find(
          ({ summary, answered }) =>
            answered.tick < history.decided.get(hash)!.tick &&
            order.indexOf(seen) < order.indexOf(summary.runId),
        );
        if (kind === 'review' && missed)
          yield `${approvalId} was approved unaware of the message ${missed.summary.runId}.`;
      }
    }
  }
}

function rootOf(history: History, runId: string): EventOf<'run_started'> {
  const start = history.startOf(runId);
  return start.parent ? rootOf(history, start.parent.runId) : start;
}
