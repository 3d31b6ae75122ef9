import { join } from 'node:path';
import { runQuery } from '@belay/contracts';
import { eventIdOf, runStream } from '@belay/core';
import {
  AGENT_TOOL,
  allow,
  cancel,
  childIs,
  claim,
  command,
  deny,
  HOUR,
  ok,
  performs,
  person,
  pin,
  propose,
  reply,
  report,
  review,
  Scenario,
  start,
  wait,
} from '@belay/core/testing';
import { temporaryStore } from '@belay/store/testing';
import Database from 'better-sqlite3';
import { describe, expect, onTestFinished, test } from 'vitest';
import { listRuns } from '../run-list.ts';
import { runs } from '../runs.ts';
import { Views } from '../views.ts';

const DAY = 24 * HOUR;
const SHOP = pin({ tools: { look: { effect: 'read' }, pay: {}, delegate: AGENT_TOOL } });
const BANK = pin({ name: 'bank' });

const run = (id, intent, ...steps) => new Scenario(SHOP, id).given(start({ id, ...intent }), ...steps);
const saying = (intent) => run(intent, { intent });
const outcome = (id, name, fields = {}) =>
  command({ type: 'record_business_outcome', outcome: { id, name, ...fields }, by: 'till' });

async function viewsOf(...scenarios) {
  const { folder, store } = await temporaryStore();
  const recordOf = (event) => ({ id: eventIdOf(event.hash), type: event.type, json: JSON.stringify(event) });
  await Promise.all(
    scenarios.map(({ state, events }) =>
      store.append(runStream(state.summary.runId), -1, events.map(recordOf)),
    ),
  );
  const readContent = async (hash) => scenarios.find(({ contents }) => contents.has(hash)).contents.get(hash);
  const views = await Views.open(join(folder, 'views.db'), { store, readContent });
  onTestFinished(() => views.close());
  const page = ({ within, ...query }) => views.runs({ ...runQuery.parse(query), within });
  async function found(query) {
    const { runs: listed, total } = await page(typeof query === 'string' ? { q: query } : query);
    expect(total).toBe(listed.length);
    return listed.map(({ intentId }) => intentId).toSorted();
  }
  return { views, page, found };
}

describe('a search', () => {
  test('finds arguments and outputs that are too large for their event', async () => {
    const args = { text: 'x'.repeat(300_000), member: 'M-1003' };
    const { found } = await viewsOf(
      run('proposed', {}, propose({ tool: 'pay', args })),
      run('judged', {}, propose('pay'), allow({ args })),
      new Scenario(pin({ output: { type: 'object' } }), 'output').given(
        start({ id: 'output' }),
        reply({}, { output: args }),
      ),
    );

    expect(await found('M-1003')).toEqual(['judged', 'output', 'proposed']);
  });

  test('finds a member wherever a run names them, and no other member', async () => {
    const args = { to: [{ member: 'M-1003' }] };
    const { found } = await viewsOf(
      run('intent', { intent: 'A coupon for (m-1003), please.' }),
      run('input', { input: { member: { id: 'M-1003' } } }),
      run('large input', { input: { text: 'x'.repeat(300_000), member: 'M-1003' } }),
      run('metadata', { metadata: { member: 'M-1003' } }),
      run('denied arguments', {}, propose({ tool: 'pay', args }), deny()),
      run('judged arguments', {}, propose('pay'), allow({ args })),
      run('ref', {}, propose('pay'), allow(), claim(), report({ ...ok(), ref: 'coupon:M-1003' })),
      run('outcome', {}, reply({ text: "M-1003's coupon is sent." })),
      run('business outcome', {}, reply(), outcome('o', 'redeemed', { ref: 'M-1003' })),
      run('longer', { intent: 'M-10030 and XM-1003' }),
      run('apart', { intent: 'M-7 wants size M, 1003 times', input: { size: 'M', points: 1003 } }),
      run('result', {}, performs('look', { member: 'M-1003' })),
      run('cut', { intent: `${' '.repeat(16_384 - 'M-1003'.length)}M-10030` }),
    );

    expect(await found('M-1003')).toEqual([
      'business outcome',
      'denied arguments',
      'input',
      'intent',
      'judged arguments',
      'large input',
      'metadata',
      'outcome',
      'ref',
    ]);
    expect(await found('M-10030')).toEqual(['longer']);
    expect(await found('please M-1003 coupon')).toEqual(['intent']);
    expect(await found('redeemed')).toEqual(['business outcome']);
    expect(await found('1003 times')).toEqual(['apart']);
  });

  test('reads no character as syntax', async () => {
    const { found } = await viewsOf(...['tea', 'coffee', 'tea or coffee', 'not tea', 'teapot'].map(saying));
    const tea = ['not tea', 'tea', 'tea or coffee'];

    for (const q of [
      'tea',
      '"tea',
      '"tea"',
      '-tea',
      'tea*',
      '^tea',
      '(tea',
      'tea\0',
      '\0tea',
      'tea%',
      "tea'; --",
      '\ud800tea',
    ])
      expect(await found(q), q).toEqual(tea);
    expect(await found('tea OR coffee')).toEqual(['tea or coffee']);
    expect(await found('NOT tea')).toEqual(['not tea']);
    for (const q of [
      '*',
      '"',
      '\0',
      '%',
      'te*',
      'te_',
      'intent:tea',
      'NEAR(tea coffee)',
      '#runs "" 2026-03-02',
    ])
      expect(await found(q), q).toEqual([]);
    expect(await found(' ')).toHaveLength(5);
  });

  test.each([
    ['Zoë Müller', 'ZOE muller', 'Zoey'],
    ['Straße', 'STRASSE', 'Strass'],
    ['купон для Анны', 'КУПОН', 'купоны'],
    ['ΟΔΟΣ.Α', 'οδός', 'οδό'],
    ['قسيمة للعضو', 'قسيمة', 'قسي'],
    ['कूपन भेजो', 'कूपन', 'कपन'],
    ['会員Ｍ－１００３のクーポン', 'M-1003', 'M-100'],
    ['会員のクーポンを送る', 'クーポン', 'ポンク'],
    ['请给北京的会员发优惠券', '北京', '京北'],
    ['쿠폰을 보내세요', '쿠폰', '폰쿠'],
    ['ส่งคูปองให้สมาชิก', 'คูปอง', 'ปองคู'],
    ['thanks 🎉', '🎉', '🎂'],
    ['ORD-2024-18 and INV-2024-17', 'ORD-2024-18', 'ORD-2024-17'],
  ])('finds %s by %s, and not by %s', (intent, hit, miss) => {
    const { fold, list } = table();
    fold(saying(intent).events);
    expect([list({ q: hit }).total, list({ q: miss }).total]).toEqual([1, 0]);
  });

  test("keeps to a caller's definitions, in its total too", async () => {
    const others = ['x', 'y'].map((id) => new Scenario(BANK, id).given(start({ id, intent: 'tea' })));
    const { found, page } = await viewsOf(saying('tea'), ...others);

    expect(await found({ q: 'tea', within: ['shop'] })).toEqual(['tea']);
    expect(await found({ q: 'tea', within: ['shop'], definition: 'bank' })).toEqual([]);
    expect(await page({ q: 'tea', within: ['bank', 'other'], limit: 1 })).toMatchObject({ total: 2 });
  });
});

test('filters choose by version, dates, tool, denial and outcome', async () => {
  const later = new Scenario({ ...SHOP, version: 2 }, 'later').given(wait(DAY), start({ id: 'later' }));
  const { found } = await viewsOf(
    run('paid', { intent: 'look' }, performs('pay'), reply(), outcome('o', 'redeemed')),
    run('refused', {}, propose('pay'), deny()),
    later.given(performs('look')),
  );

  expect(await found({ version: '2' })).toEqual(['later']);
  expect(await found({ until: '2026-03-02' })).toEqual(['paid', 'refused']);
  expect(await found({ until: '2026-03-02T12:59:00+01:00' })).toEqual([]);
  expect(await found({ since: '2026-03-03', until: '2026-03-03' })).toEqual(['later']);
  expect(await found({ tool: 'look' })).toEqual(['later']);
  expect(await found({ tool: 'pay' })).toEqual(['paid', 'refused']);
  expect(await found({ denied: 'true' })).toEqual(['refused']);
  expect(await found({ denied: 'false' })).toEqual(['later', 'paid']);
  expect(await found({ outcome: 'redeemed' })).toEqual(['paid']);
  expect(await found({ outcome: 'redeem' })).toEqual([]);
});

test('the shares of the runs behind each figure add up to it, day by day', async () => {
  const undo = new Scenario(SHOP, 'undo').given((it) => ({ ...start({ id: 'undo' })(it), undoOf: 'other' }));
  const { views, page, found } = await viewsOf(
    run('overnight', {}, propose('pay'), review(), wait(13 * HOUR), person('approve'), deny(), reply()),
    run(
      'parent',
      {},
      propose('delegate'),
      allow(),
      claim({ claimant: 'ledger' }),
      childIs({ tokens: 7, usd: 0.4 }),
      reply(),
    ),
    run('cancelled', {}, propose('pay'), review(), wait(1000), cancel),
    run(
      'sold',
      {},
      reply(),
      outcome('a', 'rated', { value: 4 }),
      outcome('b', 'sold', { value: 80, occurredAt: '2026-03-02T23:00:00-05:00' }),
    ),
    undo,
  );

  const usage = await views.usage({ by: 'day' });
  expect(usage.map(({ day }) => day)).toEqual(['2026-03-02', '2026-03-03']);
  for (const { day, runs: byStatus, tokens, usd, denials, approvals, outcomes } of usage) {
    async function expectSum(counted, count, sum, more = {}) {
      const shares = Object.values((await page({ counted, since: day, until: day, ...more })).shares);
      expect(
        shares.filter((share) => share.count === 0),
        counted,
      ).toEqual([]);
      expect(
        shares.reduce((all, share) => all + share.count, 0),
        counted,
      ).toBe(count);
      expect(
        shares.reduce((all, share) => all + share.sum, 0),
        counted,
      ).toBeCloseTo(sum, 9);
    }
    for (const [status, count] of Object.entries(byStatus)) await expectSum('runs', count, 0, { status });
    await expectSum('cost', tokens, usd);
    await expectSum('denials', denials, 0);
    await expectSum('approvals', approvals.closed, approvals.waitedMs);
    for (const { name, count, value } of outcomes)
      await expectSum('outcomes', count, value, { outcome: name });
  }
  expect(await found({ counted: 'denials', since: '2026-03-03' })).toEqual(['overnight']);
  expect(await found({ counted: 'runs' })).not.toContain('undo');
  expect((await page({ intentId: 'parent' })).runs).toMatchObject([
    { tokens: 207, usd: 0.42, own: { tokens: 200, usd: 0.02 } },
  ]);
  await expect(page({ counted: 'outcomes' })).rejects.toThrow('counted=outcomes needs outcome');
});

function table() {
  const into = { database: new Database(':memory:').exec(runs.schema('runs')), table: 'runs' };
  onTestFinished(() => void into.database.close());
  return {
    fold: (events) =>
      runs.fold(
        into,
        events.map((event) => [event, '']),
      ),
    list: (query) => listRuns(into, runQuery.parse(query)),
    terms: () => into.database.prepare('SELECT term FROM runs_terms').pluck().all(),
  };
}

describe('among thousands of runs', () => {
  const [started, asked] = saying('Do it.').events;
  const numbers = Array.from({ length: 3200 }, (_, number) => number);
  const eventsOf = (number, intent = `${number % 3 === 1 ? 'tea' : 'coffee'} n${number}`) => [
    { ...started, runId: `r${number}`, intentId: `${number}` },
    { ...asked, runId: `r${number}`, intent },
  ];
  const receipt = (number) => ({ type: 'run_erased', runId: `r${number}` });

  test.each(['tea', 'coffee'])('the pages for %s hold each match once, and all give the total', (q) => {
    const { fold, list } = table();
    fold([...eventsOf(-1, 'water'), ...numbers.flatMap((number) => eventsOf(number))]);
    const expected = numbers.filter((number) => (number % 3 === 1) === (q === 'tea'));

    const listed = [];
    let cursor;
    do {
      const page = list({ q, limit: 1000, cursor });
      expect(page.total).toBe(expected.length);
      listed.push(...page.runs.map(({ intentId }) => Number(intentId)));
      cursor = page.nextCursor ?? undefined;
    } while (cursor);

    expect(listed.toSorted((a, b) => a - b)).toEqual(expected);
  });

  test('an erased run takes its terms along, and leaves none to the run that gets its number', () => {
    const { fold, list, terms } = table();
    fold(numbers.flatMap((number) => eventsOf(number)));

    fold([...numbers.slice(1).map(receipt), ...eventsOf(9000, 'water'), ...eventsOf(9001), receipt(9001)]);

    expect(terms().filter((term) => !term.startsWith('#'))).toEqual(['coffee', 'n0', 'water']);
    expect(['coffee', 'tea', 'water'].map((q) => list({ q }).total)).toEqual([1, 0, 1]);
    expect(list({ denied: false, limit: 1 }).total).toBe(2);
    fold([receipt(0), receipt(9000)]);
    expect(terms()).toEqual([]);
  });
});
