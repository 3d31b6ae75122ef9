import { BusUnavailableError } from '@belay/bus';
import { pin } from '@belay/core/testing';
import { MOST_SET_ASIDE } from '@belay/core';
import { expect, it } from 'vitest';
import { actor, eventually, ledgersAt } from '../testing/running-ledger.ts';

const DAY_MS = 86_400_000;
const alerts = [{ on: ['run_failed'], webhook: { url: 'https://user:password@hooks.invalid/secret' } }];

async function worldWith(options) {
  const world = await ledgersAt('2030-01-01T00:00Z');
  let ledger = await world.start(options);
  const bundle = { definitions: [pin().definition], budgets: [], alerts: options.sendWebhook ? alerts : [] };
  await ledger.definitions.publish({ bundle, actor });
  const status = async (name) =>
    (await ledger.outbox.status()).find(({ channel }) => channel.startsWith(name));
  /** Lets seconds pass until `check` holds. */
  const inTime = (check) => eventually(() => (world.pass(1000), check()));
  return {
    ...world,
    inTime,
    status,
    reaches: (name, wanted) => inTime(async () => expect(await status(name)).toMatchObject(wanted)),
    /** Gives the id of a run that fails for this reason. */
    async fail(reason) {
      const intent = { definition: 'shop', id: reason, intent: reason };
      const { runId } = await ledger.runs.submit({ intent, actor });
      await ledger.workers.record(runId, {
        type: 'give_up',
        taskId: 'any',
        reason,
        performed: { succeeded: false },
      });
      return runId;
    },
    async restart() {
      await world.stop(ledger);
      ledger = await world.start(options);
    },
  };
}

/** `answer` gets the reason of the failed run. */
async function receiverThat(answer) {
  const [tried, taken] = [[], []];
  const sendWebhook = async (_webhook, { body }, signal) => {
    const [reason] = /reason-\w+/.exec(JSON.parse(body).text);
    tried.push(reason);
    const status = await answer(reason, signal);
    if (status === 200) taken.push(reason);
    return status;
  };
  return { tried, taken, ...(await worldWith({ sendWebhook })) };
}

const numbered = (count) => Array.from({ length: count }, (_, n) => `reason-${n}`);

it('sends later alerts past one that gets a 500, and that one too after a restart', async () => {
  let mended = false;
  const world = await receiverThat((reason) => (reason === 'reason-bad' && !mended ? 500 : 200));
  await world.fail('reason-bad');
  await eventually(() => expect(world.tried).toContain('reason-bad'));
  await world.fail('reason-later');
  await eventually(() => expect(world.taken).toEqual(['reason-later']));
  await world.restart();
  world.pass(60_000);
  const status = await world.status('alerts');
  expect(status).toMatchObject({ receiver: 'hooks.invalid', stuck: 1, dropped: 0 });
  expect(status.oldestMs).toBeGreaterThanOrEqual(60_000);

  mended = true;
  await world.reaches('alerts', { stuck: 0, dropped: 0, oldestMs: 0 });
  expect(world.taken).toEqual(['reason-later', 'reason-bad']);
});

it('sends later alerts while a receiver takes 11 seconds over one, and sends that one once', async () => {
  let answer;
  const world = await receiverThat((reason, signal) => {
    if (reason !== 'reason-slow') return 200;
    return new Promise((resolve, reject) => {
      answer = resolve;
      signal.addEventListener('abort', () => reject(signal.reason));
    });
  });
  await world.fail('reason-slow');
  await eventually(() => expect(world.tried).toEqual(['reason-slow']));
  await world.fail('reason-later');
  world.pass(11_000);
  await eventually(() => expect(world.taken).toEqual(['reason-later']));
  expect(world.tried).toEqual(['reason-slow', 'reason-later']);
  answer(200);
  await world.reaches('alerts', { stuck: 0 });
  expect([world.tried.length, world.taken.length]).toEqual([2, 2]);
});

it.each([
  ['five refusals', 422, 0],
  ['three days in which others arrive', 500, 3 * DAY_MS],
])('drops an alert after %s, and says so', async (_when, status, laterMs) => {
  const world = await receiverThat((reason) => (reason === 'reason-bad' ? status : 200));
  await world.fail('reason-bad');
  await world.reaches('alerts', { stuck: 1 });
  await world.fail('reason-later');
  await eventually(() => expect(world.taken).toEqual(['reason-later']));
  world.pass(laterMs);
  await world.reaches('alerts', { stuck: 0, dropped: 1 });
  expect(world.lines).toContainEqual(expect.stringContaining('was dropped'));
});

it('loses nothing to a receiver that is down for long, with more alerts than can be set aside', async () => {
  let status = 503;
  const world = await receiverThat(() => status);
  const reasons = numbered(MOST_SET_ASIDE + 20);
  await Promise.all(reasons.map(world.fail));
  await world.reaches('alerts', { stuck: MOST_SET_ASIDE });
  world.pass(4 * DAY_MS);
  const tries = world.tried.length;
  await world.inTime(() => expect(world.tried.length).toBeGreaterThan(tries + 20));
  status = 200;
  await world.reaches('alerts', { stuck: 0, dropped: 0, oldestMs: 0 });
  expect([new Set(world.taken), world.taken.length]).toEqual([new Set(reasons), reasons.length]);
});

it('makes room among alerts that a working receiver will not take', async () => {
  const world = await receiverThat((reason) => (/\d/.test(reason) ? 500 : 200));
  await Promise.all(numbered(MOST_SET_ASIDE).map(world.fail));
  await world.reaches('alerts', { stuck: MOST_SET_ASIDE });
  await world.fail('reason-good');
  await world.inTime(() => expect(world.taken).toEqual(['reason-good']));
  await world.fail('reason-0again');
  await world.reaches('alerts', { stuck: MOST_SET_ASIDE, dropped: 1 });
});

/** `refusal` gives the error for a subject, if it has one. */
async function busThat(refusal) {
  const stored = new Set();
  const idle = () => ({ stop: async () => {} });
  async function publish({ subject }) {
    const error = refusal(subject);
    if (error) throw error;
    stored.add(subject);
  }
  const outcomesEpoch = async () => 'one';
  const bus = { maxBytes: 100_000, join() {}, consume: idle, follow: idle, publish, outcomesEpoch };
  const world = await worldWith({ publicSide: { bus, resendMs: DAY_MS } });
  const sent = (runId) =>
    [...stored]
      .filter((subject) => subject.includes(`events.shop.${runId}`))
      .map((subject) => subject.split('.').at(-1));
  return { ...world, stored, sent };
}

it('publishes other runs past a record that the bus refuses, and keeps that run in order', async () => {
  let [refusing, bad] = [true, undefined];
  const world = await busThat((subject) => {
    bad ??= subject.split('.')[3];
    return refusing && subject.includes(bad) && /outcomes|user_intent/.test(subject) && new Error('Refused.');
  });
  await world.fail('bad');
  await eventually(() => expect(world.lines).toContainEqual(expect.stringContaining('Refused.')));
  const good = await world.fail('good');
  await eventually(() => expect(world.sent(good)).toContain('run_ended'));
  await eventually(() => expect(world.stored).toContain(`belay.outcomes.shop.${good}`));
  expect(world.sent(bad)).toEqual(['run_started']);

  refusing = false;
  for (const channel of ['events', 'outcomes']) await world.reaches(channel, { stuck: 0, dropped: 0 });
  expect(world.sent(bad)).toEqual(world.sent(good));
  expect(world.stored).toContain(`belay.outcomes.shop.${bad}`);
});

it('waits out an outage of the bus, shows how long, and lets no event overtake another', async () => {
  let down = true;
  const world = await busThat(
    (subject) => down && subject.endsWith('user_intent') && new BusUnavailableError('Down.'),
  );
  const runId = await world.fail('any');
  await eventually(() => expect(world.lines).toContainEqual(expect.stringContaining('Down.')));
  world.pass(5000);
  expect(await world.status('events')).toMatchObject({ stuck: 0, oldestMs: 5000 });
  expect(world.sent(runId)).toEqual(['run_started']);
  down = false;
  await world.reaches('events', { oldestMs: 0 });
  expect(world.sent(runId).slice(0, 2)).toEqual(['run_started', 'user_intent']);
});
