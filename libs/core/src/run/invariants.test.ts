// Workers that are slow, stale and repeat themselves, in any order. The checkers read the log, not the state.
import type { Decision, EventOf, RunEvent, RunEventType } from '@belay/contracts';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import {
  allow,
  BUSY,
  cancel,
  CHARGE,
  claim,
  claimModel,
  command,
  deny,
  hold,
  HOUR,
  LOST,
  MINUTE,
  modelFails,
  ok,
  park,
  person,
  pin,
  propose,
  REFUSED,
  reply,
  review,
  Scenario,
  SECOND,
  start,
  tickAfter,
  unpark,
  wait,
  type Step,
} from '../testing/index.ts';
import type { RunCommand } from './commands.ts';
import type { Work } from './due.ts';
import { allCalls, isOver, toolOf } from './state.ts';

const reconcile = { tool: 'look', args: {}, happened: 'true' };
const PINNED = pin({
  loop: { maxSteps: 4, maxToolCalls: 7, maxRepeats: 3 },
  tools: {
    look: { effect: 'read', attempts: 2, fallback: 'pay' },
    upsert: { effect: 'idempotent', attempts: 2, fallback: 'pay' },
    post: { attempts: 2, reconcile, fallback: 'pay' },
    pay: { grant: { lookup: [{ name: 'member', tool: 'look', args: {} }] } },
  },
});
const INVALID = { tool: 'nope', args: {}, invalid: 'No such tool.' };
const PLANS = [
  ...[
    ['pay'],
    ['post'],
    ['post'],
    ['upsert'],
    ['look'],
    ['post', 'upsert', 'look'],
    ['pay', INVALID],
    [INVALID],
    [INVALID],
  ].map((calls) => propose(...calls)),
  modelFails({ charge: CHARGE }),
  claimModel(hold('1')),
  reply(),
];
const OUTCOMES = [ok(), LOST, LOST, LOST, BUSY, REFUSED, { ...BUSY, retryAfterMs: 2 * MINUTE }];
const DECISIONS: Decision[] = ['approve', 'approve', 'reject', 'happened', 'retry', 'retry', 'abandon'];
const PAUSES = [300, 300, 16 * SECOND, 16 * SECOND, 61 * SECOND, 25 * HOUR];

type Pick = <Item>(items: readonly Item[]) => Item;

/** What a worker, or the ledger itself, might make of `work`. */
function perform(run: Scenario, work: Work, pick: Pick): Step {
  switch (work.kind) {
    case 'plan_requested':
      return pick(PLANS);
    case 'check_requested': {
      const call = allCalls(run.state).findIndex(({ phase }) => phase.is === 'checking');
      return pick([allow, allow, allow, allow, review, deny])({ call });
    }
    case 'execution_requested':
      return command({
        type: 'claim_call',
        callId: work.callId,
        attempt: work.attempt,
        claimant: 'executor-1',
      });
    case 'read_requested': {
      const [outcome, happened] = [pick([ok(), ok(), REFUSED]), pick([true, false, false])];
      return command({ type: 'record_read', taskId: work.id, args: {}, outcome, happened });
    }
    case 'take_turn':
      return command({ type: 'start_turn', after: null });
    case 'check_halt':
      return unpark;
    case 'tick':
      return tickAfter(0);
    case 'wake':
      return tickAfter(work.at - run.now);
  }
}

function anyStep(run: Scenario, past: RunCommand[], pick: Pick): Step {
  const work = run.due();
  const ready = work.filter(({ kind }) => kind !== 'wake');
  const claims = all(run.events, 'tool_called');
  const calls = allCalls(run.state).map((_, index) => index);
  const reportOn = ({ callId, attempt, claimant }: EventOf<'tool_called'>) =>
    command({ type: 'record_outcome', callId, attempt, claimant, outcome: pick(OUTCOMES) });
  const choices: [weight: number, possible: boolean, step: () => Step][] = [
    [24, ready.length > 0, () => perform(run, pick(ready), pick)],
    [2, work.length > 0, () => perform(run, work.at(-1)!, pick)],
    [5, claims.length > 0, () => reportOn(claims.at(-1)!)],
    [2, claims.length > 0, () => reportOn(pick(claims))],
    [
      6,
      run.state.approvals > 0,
      () => person(pick(DECISIONS), { approval: run.state.approvals - pick([0, 0, 1]) }),
    ],
    [3, calls.length > 0, () => claim({ call: pick(calls), claimant: pick(['executor-1', 'executor-2']) })],
    [4, true, () => command(pick(past))],
    [2, true, () => pick([wait, tickAfter])(pick(PAUSES))],
    [1, true, () => pick([park, park, cancel, reply({}, { answerId: `stray-${past.length}` })])],
  ];
  return pick(choices.flatMap(([weight, possible, step]) => (possible ? Array(weight).fill(step) : [])))();
}

function take(run: Scenario, step: Step, past: RunCommand[]): void {
  const next = step(run);
  if (next) {
    past.push(next);
    run.execute(next);
    const stored = run.events.length;
    run.execute(next);
    expect(run.events.slice(stored), 'a repeated command adds no event').toEqual([]);
  }
  if (isOver(run.state)) return;
  const visiblyWaiting = run.state.summary.status === 'waiting' && pendingApprovals(run.events).length > 0;
  expect(run.due().length > 0 || visiblyWaiting, 'an open run has something due, or a person is asked').toBe(
    true,
  );
}

function all<Type extends RunEventType>(events: RunEvent[], type: Type): EventOf<Type>[] {
  return events.filter((event): event is EventOf<Type> => event.type === type);
}

function pendingApprovals(events: RunEvent[]) {
  const closed = [...all(events, 'approval_decided'), ...all(events, 'approval_withdrawn')];
  return all(events, 'approval_requested').filter(
    ({ approvalId }) => !closed.some((it) => it.approvalId === approvalId),
  );
}

function checkClaim(called: EventOf<'tool_called'>, before: RunEvent[]): void {
  expect(all(before, 'run_ended'), 'no claim after the end').toEqual([]);
  expect(all(before, 'run_parked').length, 'no claim during a halt').toBe(all(before, 'run_unparked').length);
  const own = before.filter((event) => 'callId' in event && event.callId === called.callId);
  const grant = own.findLast((event) => !('late' in event))!;
  expect('retryAt' in grant || (grant.type === 'permission_check' && grant.result === 'allowed')).toBe(true);
  expect(all(own, 'permission_check').at(-1)).toMatchObject({ result: 'allowed', tool: called.tool });
  expect(Date.parse(called.at) - Date.parse(grant.at), 'the grant is live').toBeLessThan(MINUTE);
  if (effectOf(called) === 'write') expect(inDoubt(own), 'no blind repeat').toEqual([]);
}

function effectOf({ tool }: { tool: string }) {
  return toolOf(PINNED.definition, tool).effect;
}

/** The attempts at one call that may have acted: neither their executor, a reconciler nor a person said no. */
function inDoubt(own: RunEvent[]): number[] {
  const attempts = new Set<number>();
  for (const event of own) {
    if (event.type === 'tool_called' && effectOf(event) !== 'read') attempts.add(event.attempt);
    if (event.type === 'tool_attempt_failed' && event.effect === 'none') attempts.delete(event.attempt);
    if (event.type === 'tool_reconciled' && !event.happened) attempts.clear();
    if (event.type === 'approval_decided' && event.decision === 'retry') attempts.clear();
  }
  return [...attempts];
}

function checkLog({ events, state }: Scenario): void {
  const [ended, ...more] = all(events, 'run_ended');
  expect([ended?.type, more], 'exactly one end').toEqual(['run_ended', []]);
  expect(pendingApprovals(events), 'no approval outlives its run').toEqual([]);
  for (const called of all(events, 'tool_called')) checkClaim(called, events.slice(0, called.seq));
  if (ended.status === 'completed') expect(ended.unknown).toEqual([]);

  const proposed = all(events, 'reasoning').flatMap(({ calls }) => calls.map(({ callId }) => callId));
  expect(
    state.messages.flatMap((it) => (it.role === 'tool' ? [it.callId] : [])),
    'one answer a call',
  ).toEqual(proposed);
  for (const callId of proposed) {
    const own = events.filter((event) => 'callId' in event && event.callId === callId);
    const answers = all(own, 'tool_result').filter(({ late }) => !late);
    expect(answers.length + ended.unknown.filter((it) => it.callId === callId).length).toBe(1);
    const [answer] = answers;
    if (answer && !answer.ok && answer.cause !== 'abandoned')
      expect(inDoubt(own.filter(({ seq }) => seq < answer.seq)), 'no unknown passes as a failure').toEqual(
        [],
      );
  }
}

test('whatever happens in whatever order, the guarantees hold and the run ends', () => {
  const seen = new Set<string>();
  const scripts = fc.array(fc.noBias(fc.nat()), { maxLength: 300, size: 'max' });
  const property = fc.property(fc.boolean(), scripts, (threaded, script) => {
    let cursor = 0;
    const pick: Pick = (items) => items[(script[cursor++] ?? 0) % items.length];
    const run = new Scenario(PINNED);
    const past: RunCommand[] = [];
    take(run, start({ thread: threaded ? 't' : null }), past);
    for (let steps = 0; steps < 100 && cursor < script.length; steps++)
      take(run, anyStep(run, past, pick), past);
    // From here on no executor reports, and a person answers only when nothing else can happen.
    for (let steps = 0; steps < 500 && !isOver(run.state); steps++) {
      const [work] = run.due();
      const { approvalId } = pendingApprovals(run.events)[0] ?? {};
      take(run, work ? perform(run, work, pick) : person('abandon', { approvalId }), past);
    }
    checkLog(run);
    for (const { type } of run.events) seen.add(type);
  });
  fc.assert(property, { seed: 1, numRuns: 100, endOnFailure: true });
  // A script that never gets far would prove little.
  const rare: RunEventType[] = [
    'tool_reconciled',
    'fallback_selected',
    'grant_lapsed',
    'approval_withdrawn',
    'run_unparked',
    'repeat_warned',
    'model_settled',
  ];
  expect([...seen]).toEqual(expect.arrayContaining(rare));
});
