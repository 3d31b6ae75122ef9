import { runEvent, UPCASTS } from '@belay/contracts';
import { runStream, chain } from '@belay/core';
import { given, start } from '@belay/core/testing';
import { readEvents } from '@belay/journal';
import { expect, onTestFinished, test } from 'vitest';
import { parseProjected } from '../../projections/src/projection.ts';
import { Replayer } from './replay/replayer.ts';
import { historyOf } from './testing/runs.ts';

/** A run whose second event holds its text under another name, as if an earlier release had written it. */
function oldRun() {
  const run = given(start());
  const { runId, definitionVersion, at } = run.events[0];
  const body = { type: 'user_intent', said: 'Do it.', input: {} };
  run.events.splice(1, Infinity, chain(body, { runId, definitionVersion }, run.events[0], at).event);
  return { run, runId };
}

function withUpcast(): void {
  UPCASTS.set('user_intent', (stored) => {
    const { said, ...rest } = stored;
    return said === undefined ? stored : { ...rest, intent: said };
  });
  onTestFinished(() => void UPCASTS.delete('user_intent'));
}

test('the journal and the projections read an old event in its present shape', async () => {
  const { run, runId } = oldRun();
  const read = () => readEvents(historyOf(run).store, runEvent, { stream: runStream(runId), from: 1 });
  await expect(read()).rejects.toThrow(/intent/);
  withUpcast();
  expect((await read()).events).toMatchObject([{ intent: 'Do it.' }]);
  expect(parseProjected(runStream(runId), JSON.stringify(run.events[1]))).toMatchObject({ intent: 'Do it.' });
});

test('replay checks the hash of an upcast event on its stored form', async () => {
  const { run, runId } = oldRun();
  withUpcast();
  const replay = () => new Replayer(historyOf(run)).replay(runId);
  expect(await replay()).toMatchObject({ events: 2, difference: null });
  run.events[1].said = 'Do something else.';
  expect((await replay()).difference?.message).toContain('does not match its hash');
});
