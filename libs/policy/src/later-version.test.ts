import { allow, HOUR, pin, propose, runOf, start } from '@belay/core/testing';
import { expect, test } from 'vitest';
import { judge } from './judge.ts';

test('a grant that its own rules would no longer give still meets a removal, but not those same rules', () => {
  const grant = { rules: [{ when: 'now.hour > 12', outcome: 'forbidden', reason: 'too late' }] };
  const run = runOf({ tools: { pay: { grant } } }).given(start(), propose('pay'), allow());
  const under = (pay) => {
    const successor = { ...pin({ tools: { pay } }), version: 2 };
    return judge(run.state, run.call(), run.now + HOUR, { successor }).overruledBy;
  };
  expect([under({ grant: null }), under({ grant })]).toEqual([2, undefined]);
});
