import { containing, modelFails, performs, pin, runOf, start } from '@belay/core/testing';
import { expect, test } from 'vitest';
import { chooseModel, readOutput } from './choices.ts';

const models = ['default', 'big', 'backup', 'spare'].map((name) => ({ ...pin().definition.models[0], name }));
const model = { use: 'default', fallback: ['backup', 'spare'], routes: [{ when: 'input.hard', use: 'big' }] };
const runWith = (input) => runOf({ models, model }).given(start({ input }));
const fails = (use, kind = 'permanent') => modelFails({ kind }, { use });

function chosen({ state, now }) {
  const { config, reason } = chooseModel(state, now);
  return [config.name, reason];
}

test.each([
  [{ hard: true }, 'big', 'route: input.hard'],
  [{ hard: false }, 'default', 'default'],
  [{}, 'default', containing('an earlier route could not be evaluated')],
])('the input %j goes to %s', (input, ...expected) => {
  expect(chosen(runWith(input))).toEqual(expected);
});

test('a fallback takes over once retries are used up, has its own, and stays for the run', () => {
  const run = runWith({ hard: false }).given(fails('default', 'transient'), fails('default', 'transient'));
  expect(chosen(run)[0]).toBe('default');
  run.given(fails('default', 'transient'), fails('backup', 'transient'), performs('look'));
  expect(chosen(run)).toEqual(['backup', 'fallback: default failed']);
});

test('the run fails with its last fallback', () => {
  const run = runWith({ hard: true }).given(fails('big'), fails('backup'));
  expect(chosen(run)).toEqual(['spare', 'fallback: big, backup failed']);
  expect(run.given(fails('spare')).state.summary).toMatchObject({ status: 'failed', fault: 'model' });
});

test.each([
  ['object', '{"a":1}', { output: { a: 1 } }],
  ['object', '```json\n{"a":1}\n```\n', { output: { a: 1 } }],
  ['object', 'Sure! {"a":1}', { outputProblem: 'it is not JSON' }],
  ['object', 'Here it is:\n```json\n{"a":"```"}\n```\nAnything else?', { output: { a: '```' } }],
  ['object', 'Here it is: ```json {"a":1} ```', { output: { a: 1 } }],
  ['object', 'I ran\n```sh\nls\n```\nand got\n```\n{"a":1}\n```', { output: { a: 1 } }],
  ['object', 'Here:\n```json\n[]\n```', { outputProblem: containing('object') }],
  ['object', '```\n{"a":1}\n```\nor\n```\n{"a":2}\n```', { outputProblem: containing('more than one') }],
  ['object', '```\n{"a":1}\n```\nNo, rather\n```\n[2]\n```', { outputProblem: containing('object') }],
  ['object', '```\n[2]\n```\nNo, rather\n```\n{"a":1}\n```\nSee\n```\nls\n```', { output: { a: 1 } }],
  ['string', 'Write\n```\n"x"\n```', { output: 'Write\n```\n"x"\n```' }],
  ['object', '[]', { outputProblem: containing('object') }],
  ['number', '1e999', { outputProblem: containing('too large') }],
  ['string', '"quoted"', { output: 'quoted' }],
  ['string', '42', { output: '42' }],
])('as an output of type %s, %j is %j', (type, text, reading) => {
  expect(readOutput({ type }, text)).toEqual(reading);
});
