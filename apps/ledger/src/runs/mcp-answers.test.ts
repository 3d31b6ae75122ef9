import { sha256 } from '@belay/contracts';
import { allCalls } from '@belay/core';
import { ok, report, running, runOf } from '@belay/core/testing';
import { expect, test } from 'vitest';
import { readCall } from './mcp-answers.ts';

const LONG = 'x'.repeat(300_000);

/** The answer to a call whose large fields are kept by reference. */
function storedCall(outcome) {
  const tools = { pay: { select: 'result.id', maxTokens: 1_000_000 } };
  const { state, events } = runOf({ tools }).given(running('pay'), report(outcome));
  const contents = [outcome.result, outcome.selected].map((it) => JSON.stringify(it));
  const definition = { ...state.pinned.definition, driver: 'mcp_external' };
  const runs = {
    load: async () => ({ state: { ...state, pinned: { definition }, calls: allCalls(state) } }),
    events: async (_run, from) => events.slice(from),
    content: async (_run, hash) => contents.find((it) => sha256(it) === hash),
  };
  return readCall(runs, { runId: state.summary.runId, keyId: state.origin.keyId });
}

test.for([['ref-7'], [LONG]])('an outside client gets the selection of a large result (%#)', async ([id]) => {
  const { result } = await storedCall({ ...ok({ id, card: '4242', LONG }), selected: id });

  expect(result === id).toBe(true);
});
