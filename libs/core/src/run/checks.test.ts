import { expect, test } from 'vitest';
import {
  allow,
  at,
  command,
  deny,
  given,
  lookedUp,
  needs,
  MINUTE,
  ok,
  person,
  propose,
  review,
  runOf,
  start,
  tickAfter,
} from '../testing/index.ts';

const withLookup = { tools: { pay: { grant: { lookup: [{ name: 'member', tool: 'look', args: {} }] } } } };

test('a verdict is recorded with its rule and what that saw', () => {
  const evidence = { rule: 'args.n > 1', saw: { 'args.n': 2 } };
  const run = given(start(), propose('pay'))
    .when(deny(evidence))
    .then(
      { type: 'permission_check', result: 'denied', reason: 'no consent', judgedAt: at(0), ...evidence },
      { type: 'tool_result', ok: false, error: 'This call was denied: no consent', cause: 'denied' },
      'cost',
    );
  expect(run.answers()).toEqual(['Error: This call was denied: no consent']);
});

test('the first verdict of a round stands', () => {
  given(start(), propose('pay'), review()).when(allow()).thenNothing();
});

test('a verdict of an earlier round is stale', () => {
  given(start(), propose('pay'), allow(), tickAfter(MINUTE))
    .when(allow({ round: 1 }))
    .thenNothing();
});

test('an exhausted budget turns a grant into a denial', () => {
  given(start(), propose('pay'))
    .when(allow({ exhausted: { budget: 'money', reason: 'None is left.' } }))
    .then(
      { type: 'permission_check', result: 'denied', reason: 'None is left.', exhausted: 'money' },
      'tool_result',
      'cost',
    );
});

test('no guard can grant a tool that the version lacks', () => {
  const run = given(start(), propose('nope')).when(allow()).then('permission_check', 'tool_result', 'cost');
  expect(run.call().phase).toMatchObject({ status: 'denied' });
});

test('a lookup is logged once, and then the guard is asked again', () => {
  const run = runOf(withLookup).given(start(), propose('pay'), needs('member'));
  const found = command(lookedUp(ok({ consented: true }))(run)!);
  run
    .when(found)
    .then({
      type: 'tool_read',
      tool: 'look',
      purpose: 'lookup',
      name: 'member',
      args: {},
      ok: true,
      result: { consented: true },
    })
    .when(found)
    .thenNothing();
  expect(run.due()[0]?.kind).toBe('check_requested');
});

test('each trip through the guard needs a fresh lookup', () => {
  const run = runOf(withLookup).given(start(), propose('pay'), needs('member'));
  const stale = command(lookedUp(ok())(run)!);
  run.given(stale, review(), person('approve'), needs('member')).when(stale).thenNothing();
  expect(run.due()[0]?.kind).toBe('read_requested');
});
