import { LIMITS } from '@belay/contracts';
import { describe, expect, test } from 'vitest';
import {
  at,
  BUSY,
  check,
  checked,
  claimModel,
  containing,
  given,
  hold,
  HOUR,
  lookedUp,
  needs,
  LOST,
  MINUTE,
  modelFails,
  ok,
  pin,
  propose,
  reconciled,
  REFUSED,
  reply,
  report,
  running,
  runOf,
  source,
  start,
  tickAfter,
  wait,
  type Scenario,
} from '../testing/index.ts';
import { isOver } from './state.ts';
import { plannedTasks } from './tasks.ts';

const [STATED] = pin().definition.models;
const MAIN = { ...STATED, attempts: 4, untilTimeout: true as const };
const untilDue = (run: Scenario) =>
  void (run.now = Math.max(run.now, plannedTasks(run.state)[0]?.readyAt ?? 0));
const eventsOf = (run, type) => run.events.filter((event) => event.type === type);

describe('a model that is down', () => {
  const down = (loop = {}) => runOf({ models: [MAIN], loop }).given(start());
  const failUntilOver = (run) => {
    while (!isOver(run.state)) {
      run.given(modelFails({ status: 503 }), untilDue).execute({ type: 'tick' });
    }
    return run;
  };

  test('is tried until it answers', () => {
    const run = down();
    for (let tries = 0; tries < 12; tries++) run.given(modelFails({ status: 429 }), untilDue);
    expect(run.given(reply()).state.summary.status).toBe('completed');
  });

  test('is named, with its failure, when the run times out', () => {
    const run = failUntilOver(down());
    expect(run.state.summary).toMatchObject({
      status: 'stopped',
      fault: 'model',
      outcome: expect.stringMatching(/time limit of 15m.*the model\..*The model is busy\./),
    });
    expect(eventsOf(run, 'model_failed').length).toBeLessThan(40);
  });

  test('gets a last try just before the time-out', () => {
    const run = failUntilOver(down({ timeoutMs: 6000 }));
    expect(eventsOf(run, 'model_failed').at(-1).at).toBe(at(5000));
  });

  test('cannot fill the log, however long the time-out', () => {
    const run = failUntilOver(down({ timeoutMs: 10_000 * HOUR }));
    expect(eventsOf(run, 'model_failed')).toHaveLength(LIMITS.failuresInARow);
    expect(Date.parse(run.state.summary.endedAt)).toBeGreaterThan(Date.parse(at(72 * HOUR)));
  });

  test.each([{ kind: 'permanent' as const }, { retryAfterMs: HOUR }])(
    'is not waited for after %j',
    (failure) => {
      expect(down().given(modelFails(failure)).state.summary).toMatchObject({ status: 'failed' });
    },
  );

  test.each([
    ['was never sent', { unsent: true as const }],
    ['was redirected', { status: 307 }],
  ])('costs a budget nothing for a request that %s', (_, failure) => {
    given(start(), claimModel(hold('0.5')))
      .when(modelFails(failure))
      .then({ type: 'model_settled', usd: 0 }, 'model_failed');
  });
});

describe('a fallback', () => {
  const withSpare = () =>
    runOf({
      model: { use: 'default', fallback: ['spare'] },
      models: [MAIN, { ...MAIN, name: 'spare' }],
    }).given(start());

  test('takes over after four quick failures', () => {
    const run = withSpare().given(modelFails(), modelFails(), modelFails());
    expect(run.state.model.givenUp).toEqual([]);
    expect(run.given(modelFails()).state.model.givenUp).toEqual(['default']);
    expect(run.due()).toContainEqual(expect.objectContaining({ kind: 'plan_requested' }));
  });

  test.each([
    ['a slow failure', modelFails({}, { durationMs: MINUTE })],
    ['a long Retry-After', modelFails({ retryAfterMs: MINUTE })],
  ])('takes over at once after %s', (_, failure) => {
    expect(withSpare().given(failure).state.model.givenUp).toEqual(['default']);
  });

  test('that fails for good hands back to the model that was only down, when that asked to be tried', () => {
    const run = withSpare().given(
      modelFails({ retryAfterMs: MINUTE }),
      modelFails({ kind: 'permanent' }, { use: 'spare' }),
    );
    expect(run.state.model).toMatchObject({ givenUp: ['spare'], readyAt: Date.parse(at(MINUTE)) });
    expect(run.given(modelFails({ kind: 'permanent' })).state.summary.status).toBe('failed');
  });

  test('that is down too takes turns with the first model', () => {
    const run = withSpare();
    for (let tries = 0; tries < 20; tries++) {
      const use = run.state.model.givenUp.includes('default') ? 'spare' : 'default';
      run.given(modelFails({}, { use }), untilDue);
    }
    const last = eventsOf(run, 'model_failed').slice(-6);
    expect(new Set(last.map(({ use }) => use))).toEqual(new Set(['default', 'spare']));
  });
});

describe('a read that is down', () => {
  const connection = { kind: 'http', method: 'GET', url: 'http://shop.invalid', headers: {} } as const;
  const look = { effect: 'read', untilTimeout: true, connection } as const;
  const lookups = ['member', 'order'].map((name) => ({ name, tool: 'look', args: {} }));
  const reads = (run) => run.due().flatMap((work) => (work.kind === 'read_requested' ? work.name : []));

  test('is waited for in the log if it is a context source', () => {
    const run = runOf({ tools: { look }, context: [source('stock')] })
      .given(start())
      .when(lookedUp(BUSY))
      .then({ type: 'read_failed', purpose: 'context', name: 'stock', error: BUSY.error, retryAt: at(500) });
    expect(reads(run)).toEqual([]);
    for (let tries = 0; tries < 10; tries++) run.given(untilDue, lookedUp(LOST));
    run.given(untilDue).when(lookedUp(ok())).then('source_read', 'context_loaded');
  });

  test('is named, with its failure, when the run times out', () => {
    const run = runOf({ tools: { look }, context: [source('stock')] }).given(start(), lookedUp(BUSY));
    expect(run.given(tickAfter(15 * MINUTE)).state.summary).toMatchObject({
      status: 'stopped',
      fault: 'tool',
      outcome: containing('the context source stock. Its last failure: It is busy.'),
    });
  });

  test('fails no check', () => {
    const run = runOf({ tools: { look }, verify: [check('paid', { onFail: 'stop' })] });
    run.given(start(), reply(), lookedUp(LOST), untilDue, checked(true));
    expect(run.state.summary.status).toBe('completed');
  });

  test('denies no call, and the lookups made before the wait are made again', () => {
    const run = runOf({ tools: { look, pay: { grant: { lookup: lookups } } } });
    run.given(
      start(),
      propose('pay'),
      needs('member'),
      lookedUp(ok()),
      needs('order'),
      lookedUp(BUSY),
      untilDue,
    );
    expect(reads(run)).toEqual(['member', 'order']);
  });

  test.each([
    ['its failure is permanent', look, {}, REFUSED],
    ['its tool states its attempts', { ...look, untilTimeout: undefined }, {}, BUSY],
    ['it is an optional source', look, { optional: true }, BUSY],
  ])('is not waited for if %s', (_, tool, fields, outcome) => {
    const run = runOf({ tools: { look: tool }, context: [source('stock', fields)] });
    expect(eventsOf(run.given(start(), lookedUp(outcome)), 'source_read')).toMatchObject([{ ok: false }]);
  });

  test('is not waited for if the code of a check throws, since the model may be the cause', () => {
    const run = runOf({ tools: { look: { effect: 'read', untilTimeout: true } }, verify: [check('paid')] });
    run.given(start(), reply()).when(lookedUp(LOST)).then('verification', 'correction_sent');
  });

  test('leaves an unknown effect to a person if it is a reconciler', () => {
    const reconcile = { tool: 'look', args: {}, happened: 'true' };
    const run = runOf({ tools: { look, pay: { reconcile } } });
    run.given(running('pay'), report(LOST), wait(15_000), reconciled(undefined, BUSY));
    expect(eventsOf(run, 'read_failed')).toEqual([]);
    expect(eventsOf(run, 'tool_read')).toMatchObject([{ ok: false }]);
  });
});
