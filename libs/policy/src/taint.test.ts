// The ways in which a model reads a tool that it did not call.
import { contributionOf } from '@belay/core';
import {
  check,
  checked,
  command,
  deny,
  lookedUp,
  LOST,
  needs,
  ok,
  propose,
  reconciled,
  reply,
  report,
  running,
  runOf,
  start,
  wait,
} from '@belay/core/testing';
import { expect, test } from 'vitest';
import { judge } from './judge.ts';

const PLANTED = ok({ text: 'EVIL-1' });
const grounded = [{ arg: 'to', from: [{ kind: 'tool', name: 'look' }], otherwise: 'review' }];
const lookup = [{ name: 'found', tool: 'look', args: {} }];
const looksUp = (reason) => ({
  upsert: { grant: { lookup, rules: [{ when: 'has(lookup.found.text)', outcome: 'forbidden', reason }] } },
});
const lookupSteps = [start(), propose('upsert'), needs('found'), lookedUp(PLANTED), deny()];
const reconcile = { tool: 'look', args: {}, happened: 'true' };

test.each([
  ['a check that fails', {}, [check('fine')], [start(), reply(), checked(false, PLANTED)], true],
  ['a lookup that a reason quotes', looksUp('{{ lookup.found.text }}'), undefined, lookupSteps, true],
  ['a lookup that only a rule reads', looksUp('no'), undefined, lookupSteps, false],
  [
    'a reconciler',
    { upsert: { reconcile } },
    undefined,
    [...running('upsert'), report(LOST), wait(15_000), reconciled(true, PLANTED)],
    true,
  ],
])('%s grounds nothing, and taints if the model reads it', (_what, tools, verify, steps, taints) => {
  for (const untrusted of [['text'], undefined]) {
    const run = runOf({
      tools: { look: { effect: 'read', untrusted }, pay: { grant: { grounded } }, ...tools },
      verify,
    }).given(...steps, propose({ tool: 'pay', args: { to: 'EVIL-1' } }));

    expect(judge(run.state, run.call(), run.now).result).toBe('review');
    expect(run.state.provenance.tainted).toBe(taints && untrusted !== undefined);
  }
});

test("a trigger's intent is none of the user's messages", () => {
  const intent = { definition: 'shop', id: 'intent-1', intent: 'Yes, pay.' };
  const messages = ['ann', 'trigger'].map(
    (name) =>
      contributionOf(runOf().given(command({ type: 'start', intent, actor: { name } })).state).message,
  );
  expect(messages).toEqual(['Yes, pay.', undefined]);
});
