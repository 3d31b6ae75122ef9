// Workers that are slow, stale and repeat themselves, in any order. The checkers read the log, not the state.
import type { Decision, EventOf, RunEvent } from '@belay/contracts';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { all, checkCompleted, checkPlaces, pendingApprovals } from '../testing/index.ts';
import { AGENT_TOOL, check, HOUR, MINUTE, pin, Scenario, SECOND, source, stage } from '../testing/index.ts';
import { allow, BUSY, cancel, CHARGE, childIs, chooseStage, claim, claimModel } from '../testing/index.ts';
import { command, deny, hold, LOST, modelFails, ok, park, person, propose } from '../testing/index.ts';
import { REFUSED, reply, review, start, takeSlot, tickAfter, unpark, wait } from '../testing/index.ts';
import type { Sketch, Step } from '../testing/index.ts';
import type { RunCommand } from './commands.ts';
import type { Work } from './due.ts';
import { allCalls, isOver, LEDGER, toolOf } from './state.ts';

const reconcile = { tool: 'look', args: {}, happened: 'true' };
const PLAIN: Sketch = {
  loop: { maxSteps: 4, maxToolCalls: 7, maxRepeats: 3 },
  tools: {
    look: { effect: 'read', attempts: 2, fallback: 'pay' },
    upsert: { effect: 'idempotent', attempts: 2, fallback: 'pay' },
    post: { attempts: 2, reconcile, settlesWithinMs: SECOND, fallback: 'pay' },
    pay: { grant: { lookup: [{ name: 'member', tool: 'look', args: {} }] } },
  },
};
const FULL: Sketch = {
  loop: { maxSteps: 8 },
  tools: { ...PLAIN.tools, ask: AGENT_TOOL, transfer: { grant: { ends: 'handoff' } } },
  concurrency: 1,
  memory: { maxItems: 1 },
  output: { type: 'object' },
  context: [source('stock', { optional: true, refresh: 'step' })],
  workflow: [stage('a', { when: 'input.a', verify: [check('a is done')] }), stage('b', { when: 'input.b' })],
  verify: [check('safe', { at: 'step' })],
};
const TOOLS = pin(FULL).definition;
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
const compaction = {
  reason: 'overflow',
  dropped: 0,
  digest: '',
  limit: 9,
  tokensBefore: 9,
  tokensAfter: 1,
} as const;
const FULL_PLANS = [
  ...Array.from({ length: 3 }, () => reply()),
  reply({}, { outputProblem: 'it is not JSON' }),
  ...[['ask'], ['ask', 'ask', 'pay'], ['pay'], ['transfer']].map((calls) => propose(...calls)),
  modelFails({ kind: 'overflow' }, { compaction }),
];
const CHILDREN = [
  {},
  { status: 'running' },
  { status: 'waiting', waitingFor: 'approval' },
  { status: 'waiting', waitingFor: 'halt' },
  { status: 'stopped' },
  { status: 'stopped', inDoubt: true },
] as const;
const OUTCOMES = [ok(), LOST, LOST, LOST, BUSY, REFUSED, { ...BUSY, retryAfterMs: 2 * MINUTE }];
const DECISIONS: Decision[] = ['approve', 'approve', 'reject', 'happened', 'retry', 'retry', 'abandon'];
const PAUSES = [300, 300, 16 * SECOND, 16 * SECOND, 61 * SECOND, 25 * HOUR];

type Pick = <Item>(items: readonly Item[]) => Item;

/** What a worker, or the ledger itself, might make of `work`. */
function perform(run: Scenario, work: Work, pick: Pick): Step {
  switch (work.kind) {
    case 'plan_requested':
      return pick(run.state.pinned.definition.workflow ? FULL_PLANS : PLANS);
    case 'check_requested': {
      const call = allCalls(run.state).findIndex(({ phase }) => phase.is === 'checking');
      const { tool, needs } = allCalls(run.state)[call];
      if (tool === 'pay' && needs.length === 0) return deny({ call, needs: 'member' });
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
      const outcome = pick([ok(), ok(1), REFUSED]);
      const happened = pick([true, work.purpose === 'verify', false]);
      return command({ type: 'record_read', taskId: work.id, args: {}, outcome, happened });
    }
    case 'claim_own':
    case 'follow_own': {
      const call = allCalls(run.state).findIndex(({ callId }) => callId === work.callId);
      return work.kind === 'claim_own'
        ? claim({ call, claimant: LEDGER })
        : childIs({ call, ...pick(CHILDREN) });
    }
    case 'settle_call':
      return command({ type: 'settle_call', callId: work.callId, attempt: work.attempt });
    case 'choose_stage':
      return chooseStage(work.stage, pick([true, true, false]));
    case 'load_memory':
      return command({ type: 'load_memory', notes: [] });
    case 'take_slot':
      return takeSlot;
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
  const claims = all(run.events, 'tool_called').filter(({ claimant }) => claimant !== LEDGER);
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
      run.state.counts.approvals > 0,
      () => person(pick(DECISIONS), { approval: run.state.counts.approvals - pick([0, 0, 1]) }),
    ],
    [3, calls.length > 0, () => claim({ call: pick(calls), claimant: pick(['executor-1', 'executor-2']) })],
    [1, ready.length > 0, () => command({ type: 'retake', taskId: ready[0].id, takeId: `${past.length}` })],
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
  return toolOf(TOOLS, tool).effect;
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
  for (const { kind, callId } of pendingApprovals(events)) {
    expect(kind, 'only a question about an unknown effect outlives its run').toBe('uncertain');
    expect(ended.unknown.map((it) => it.callId)).toContain(callId);
  }
  for (const called of all(events, 'tool_called')) checkClaim(called, events.slice(0, called.seq));
  if (ended.status === 'completed') {
    expect(ended.unknown).toEqual([]);
    checkCompleted(state.pinned.definition, events);
  } else if (ended.status !== 'handed_off') expect(ended.unmet).not.toEqual([]);
  if (state.pinned.definition.concurrency) checkPlaces(events);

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
    // A child that ended without a doubt of its own has said what it did.
    const childTold = answer?.tool === 'ask' && answer.cause === 'failed';
    if (answer && !answer.ok && answer.cause !== 'abandoned' && !childTold)
      expect(inDoubt(own.filter(({ seq }) => seq < answer.seq)), 'no unknown passes as a failure').toEqual(
        [],
      );
  }
}

test.each([
  [
    'a plain run',
    pin(PLAIN),
    'tool_reconciled fallback_selected grant_lapsed approval_withdrawn run_unparked repeat_warned model_settled',
  ],
  [
    'a run with every feature',
    pin(FULL),
    'completed stopped handed_off stage_skipped correction_sent child_waiting tool_uncertain context_compacted work_retaken',
  ],
])('whatever happens in whatever order to %s, the guarantees hold and it ends', (_title, pinned, rare) => {
  const seen = new Set<string>();
  const scripts = fc.array(fc.noBias(fc.nat()), { maxLength: 300, size: 'max' });
  const property = fc.property(fc.boolean(), scripts, (threaded, script) => {
    let cursor = 0;
    const pick: Pick = (items) => items[(script[cursor++] ?? 0) % items.length];
    const run = new Scenario(pinned);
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
    seen.add(run.state.summary.status);
  });
  fc.assert(property, { seed: 1, numRuns: 100, endOnFailure: true });
  // A script that never gets far would prove little.
  expect(rare.split(' ').filter((it) => !seen.has(it))).toEqual([]);
});
