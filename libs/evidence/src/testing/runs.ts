// Runs made by the real core and policy, and a history over them that is kept in memory.
import type { Json, JsonObject, ModelCall, RunEvent } from '@belay/contracts';
import { assemblePrompt, EMPTY_HEAD, promptHash, runStream, chain, type RunState } from '@belay/core';
import { ok, reply, type Scenario, type Step } from '@belay/core/testing';
import { judgeStep, toRecord } from '@belay/policy';
import type { History } from '../history.ts';

export const pay = (amount: number, more: JsonObject = {}): ModelCall => ({
  tool: 'pay',
  args: { amount, ...more },
});

/** A model's reply to the prompt that the run really has. */
export function plan(...calls: ModelCall[]): Step {
  return (run) => reply({ calls }, { promptHash: promptHash(assemblePrompt(run.state, [])) })(run);
}

/** The guard's verdicts on the run as it is, or as it was at `seen`. Budgets pay, unless `exhausted`. */
export function guard({ seen, exhausted }: { seen?: RunState; exhausted?: string } = {}): Step {
  return ({ state, now }) => ({
    type: 'record_verdicts',
    verdicts: toRecord(judgeStep(seen ?? state, now)).map((verdict) => ({
      ...verdict,
      holds: verdict.spend.map((spend) => ({ ...spend, window: 'total', holdId: 0 })),
      exhausted: exhausted ? { budget: exhausted, reason: 'Nothing is left.' } : undefined,
    })),
  });
}

/** Answers the first read that is due. */
export function read(args: JsonObject, result: Json): Step {
  return (run) => {
    const task = run.due().find((work) => work.kind === 'read_requested')!;
    return { type: 'record_read', taskId: task.id, args, outcome: ok(result) };
  };
}

/** Changes the first event of a type, as someone would who knows how to make the hashes fit again. */
export function forge(run: Scenario, type: RunEvent['type'], fields: object): number {
  const at = run.events.findIndex((event) => event.type === type);
  for (const [seq, { hash: _hash, prev: _prev, ...body }] of run.events.entries()) {
    const changed = seq === at ? { ...body, ...fields } : body;
    run.events[seq] = chain(changed, {}, run.events[seq - 1] ?? EMPTY_HEAD, body.at).event;
  }
  return at;
}

export function historyOf(...runs: Scenario[]): History {
  const records = runs
    .flatMap(({ events }) => events)
    .toSorted((a, b) => Date.parse(a.at) - Date.parse(b.at))
    .map((event) => {
      const { runId, seq, hash, type } = event;
      return { stream: runStream(runId), revision: seq, id: hash, type, json: JSON.stringify(event) };
    });
  return {
    store: {
      read: async (stream, from, limit) =>
        records
          .filter((it) => it.stream === stream && it.revision >= from)
          .slice(0, limit)
          .map(({ json }) => json),
      readAll: async ({ types }) => ({
        records: records.filter(({ type }) => types?.includes(type) ?? true),
        position: undefined,
        atEnd: true,
        passed: records.length,
      }),
    },
    definition: async (name) => runs.find(({ state }) => state.pinned.definition.name === name)!.state.pinned,
    content: async (hash) => runs.find(({ contents }) => contents.has(hash))!.contents.get(hash)!,
  };
}
