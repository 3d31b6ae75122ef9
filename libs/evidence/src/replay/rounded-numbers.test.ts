import { assemblePrompt, promptHash } from '@belay/core';
import { modelFails, reply, runOf, start } from '@belay/core/testing';
import { expect, test } from 'vitest';
import { forge, guard, historyOf, pay, plan } from '../testing/runs.ts';
import { Replayer } from './replayer.ts';

const differenceIn = async (run) =>
  (await new Replayer(historyOf(run)).replay(run.state.summary.runId)).difference;

/** A run in which the guard of 0.1.0 gave `verdict`, whatever it would say today. */
function judged(tool, call, verdict) {
  const run = runOf({ tools: { pay: tool } }).given(start(), plan(call));
  const command = guard()(run);
  return run.given(() => ({
    ...command,
    verdicts: [{ ...command.verdicts[0], guardVersion: undefined, ...verdict }],
  }));
}

test.each([
  ['args.amount * 3 > 3.3', pay(1.1)],
  ['int(args.code) == 0', pay(1, { code: '' })],
  ["timestamp(args.day) > timestamp('2030-03-01T00:00:00Z')", pay(1, { day: '2030-02-31T00:00:00Z' })],
  ['args.id != 1790000000000000123', pay(1, { id: '1790000000000000123' })],
])('a denial that 0.1.0 gave for %s replays', async (when, call) => {
  const grant = { rules: [{ when, outcome: 'forbidden', reason: 'No.' }] };
  const run = judged({ grant }, call, { result: 'denied', reason: 'No.', rule: when });
  expect(await differenceIn(run)).toBeNull();
});

test('so does its denial of a long integer that a schema takes today', async () => {
  const tool = { input: { properties: { amount: {}, id: { type: 'integer' } } } };
  const reason = 'the arguments are not valid: id must be integer, not string';
  const run = judged(tool, pay(1, { id: '1790000000000000123' }), { result: 'denied', reason });
  expect(await differenceIn(run)).toBeNull();
});

test('an amount replays only as the release that judged it works it out', async () => {
  const spending = (amount, guardVersion?) => {
    const grant = { spend: [{ budget: 'money', amount: 'args.amount * 3' }] };
    const run = runOf({ tools: { pay: { grant } } }).given(start(), plan(pay(1.1)), guard());
    forge(run, 'permission_check', {
      guardVersion,
      holds: [{ budget: 'money', key: '', amount, window: 'total', holdId: 0 }],
    });
    return differenceIn(run);
  };
  expect(await spending('3.3', 2)).toBeNull();
  expect(await spending('3.3000000000000003', 2)).toMatchObject({ derived: { spend: ['3.3 of money'] } });
  expect(await spending('3.3000000000000003')).toBeNull();
  expect(await spending('3.3')).toMatchObject({ kind: 'verdict' });
});

test.each([
  ['prompt_assembled', (fields) => reply({ text: 'Done.' }, fields)],
  ['model_failed', (fields) => modelFails({}, fields)],
])('a rounded number in the prompt of a %s replays only if 0.1.0 wrote it', async (type, answer) => {
  const told = (instructions) => runOf({ instructions }).given(start());
  const offering = (amount) => {
    const hash = promptHash(assemblePrompt(told(`Offer ${amount}.`).state, []));
    return told('Offer {{ 1.1 * 3 }}.').given(answer({ promptHash: hash }));
  };
  expect(await differenceIn(offering('3.3'))).toBeNull();
  const rounded = offering('3.3000000000000003');
  expect(await differenceIn(rounded)).toMatchObject({ kind: 'prompt' });

  forge(rounded, type, { exactNumbers: undefined });
  expect(await differenceIn(rounded)).toBeNull();
});
