import { expect, test } from 'vitest';
import { assemblePrompt } from '../prompt/assemble.ts';
import {
  check,
  checked,
  chooseStage,
  containing,
  performs,
  reply,
  runOf,
  stage,
  start,
} from '../testing/index.ts';

const skill = (name) => ({ name, description: 'A way.', instructions: `Follow ${name}.` });
const maybe = stage('maybe', { when: 'input.more' });

test('each stage has its own skill, instructions and tools, and sees what came before', () => {
  const workflow = [stage('study', { tools: ['look'], skill: skill('research') }), stage('act')];
  const run = runOf({ workflow, skills: [skill('manners')] }).given(start());
  expect(assemblePrompt(run.state, [])).toMatchObject({
    system: expect.stringMatching(/Follow research[^]*Follow manners[^]*Do the study/),
    tools: [{ name: 'look' }],
  });
  run
    .when(reply({ text: 'Studied.' }))
    .then(
      'model_selected',
      { type: 'prompt_assembled', skill: 'research', skills: ['research', 'manners'], promptHash: 'hash' },
      'reasoning',
      'cost',
      { type: 'stage_started', stage: 'act', skill: null },
    );
  const { system, messages, tools } = assemblePrompt(run.state, []);
  expect(system).not.toMatch(/research|study/);
  expect([messages.map(({ text }) => text), tools.length]).toEqual([
    ['Do it.', 'Studied.', containing('"act"')],
    3,
  ]);
});

test("a stage ends when its checks pass, and the definition's own come after the last", () => {
  const workflow = [stage('study', { verify: [check('studied')] }), stage('act')];
  const run = runOf({ workflow, verify: [check('paid')] }).given(start(), reply(), checked(false), reply());
  run.when(checked(true)).then('verification', 'stage_started');
  expect(run.given(reply()).due()).toMatchObject([{ name: 'paid' }, { kind: 'wake' }]);
  expect(run.given(checked(true)).state.summary.status).toBe('completed');
});

test('when the last stage is skipped, the answer before it is the outcome', () => {
  const run = runOf({ workflow: [stage('study'), maybe] }).given(start(), reply({ text: 'Studied.' }));
  expect(run.due()[0]).toEqual({ kind: 'choose_stage', stage: 'maybe', when: 'input.more' });
  run.when(chooseStage('study', true)).thenNothing();
  run.when(chooseStage('maybe', false)).then('stage_skipped', 'run_ended');
  expect(run.state.summary).toMatchObject({ status: 'completed', outcome: 'Studied.' });
});

test('a workflow of which no stage applies must still pass its checks', () => {
  const run = runOf({ workflow: [maybe], verify: [check('paid', { onFail: 'stop' })] });
  run.given(start(), chooseStage('maybe', false), checked(false));
  expect(run.state.summary).toMatchObject({ status: 'stopped', unmet: ['paid'] });
});

test('a condition that cannot be evaluated fails the run', () => {
  const run = runOf({ workflow: [maybe] }).given(start(), chooseStage('maybe', { error: 'no such key' }));
  expect(run.state.summary).toMatchObject({ status: 'failed', fault: 'policy', unmet: ['stage maybe'] });
});

test('a limit lists the stage in hand and those after it', () => {
  const run = runOf({ workflow: [stage('a'), stage('b'), stage('c')], loop: { maxSteps: 2 } });
  run.given(start(), reply(), performs('look'));
  expect(run.state.summary.unmet).toEqual(['finish within loop.maxSteps', 'stage b', 'stage c']);
});

test("only the last stage's answer must fit the output schema, and it must before a check reads it", () => {
  const workflow = [stage('study'), stage('write', { verify: [check('short', { onFail: 'stop' })] })];
  const misfit = reply({}, { outputProblem: 'it is not JSON' });
  const run = runOf({ workflow, output: { type: 'object' } }).given(start(), misfit);
  expect(run.state.review.unmet).toEqual([]);
  expect(run.given(misfit).events.at(-1)).toMatchObject({ type: 'correction_sent', unmet: ['output'] });
});
