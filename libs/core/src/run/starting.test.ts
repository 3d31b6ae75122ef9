import { expect, test } from 'vitest';
import {
  allow,
  cancel,
  claim,
  command,
  given,
  HOUR,
  ok,
  propose,
  reply,
  report,
  start,
  tickAfter,
} from '../testing/index.ts';

test('a run starts with who asked for what, under which version', () => {
  const run = given();
  run.when(start({ input: { id: 7 }, onBehalfOf: 'carol', metadata: { ticket: 1 } })).then(
    {
      type: 'run_started',
      definition: 'shop',
      definitionHash: run.state.pinned.hash,
      requester: 'ann',
      keyId: 'key_ann',
      onBehalfOf: 'carol',
      onBehalfOfClaimed: true,
      intentId: 'intent-1',
      intentHash: expect.stringMatching(/^[0-9a-f]{64}$/),
      thread: null,
      metadata: { ticket: 1 },
    },
    { type: 'user_intent', intent: 'Do it.', input: { id: 7 } },
    { type: 'context_loaded', sources: [] },
  );
});

test('a run with one call holds the documented events in order', () => {
  given(start())
    .when(propose('pay'))
    .then('model_selected', 'prompt_assembled', 'reasoning')
    .when(allow())
    .then('permission_check')
    .when(claim())
    .then('tool_called')
    .when(report(ok()))
    .then('tool_result', 'cost')
    .when(reply())
    .then('model_selected', 'prompt_assembled', 'reasoning', 'cost', {
      type: 'run_ended',
      status: 'completed',
      outcome: 'Done.',
      output: null,
      unmet: [],
      fault: null,
      unknown: [],
    });
});

test('the same intent again changes nothing, whatever the order of its keys, even after the end', () => {
  given(start({ input: { a: 1, b: 2 } }), reply())
    .when(start({ input: { b: 2, a: 1 }, thread: null }))
    .thenNothing();
});

test.each([
  { intent: 'Do more.' },
  { input: { a: 1 } },
  { thread: 't' },
  { onBehalfOf: 'x' },
  { metadata: { a: 1 } },
])('the same id with %j is refused', (change) => {
  given(start()).when(start(change)).thenRefused('conflict', 'already used for a different intent');
});

test('a run that was never started takes no other command', () => {
  given().when(cancel).thenRefused('not_found');
});

test('a run of a thread waits for its turn, off the clock, and takes it once', () => {
  const turn = command({ type: 'start_turn', after: 'earlier' });
  given()
    .when(start({ thread: 't' }))
    .then('run_started', 'user_intent')
    .when(tickAfter(HOUR))
    .thenNothing()
    .when(turn)
    .then({ type: 'turn_started', after: 'earlier', wholeThread: true }, 'context_loaded')
    .when(turn)
    .thenNothing();
});
