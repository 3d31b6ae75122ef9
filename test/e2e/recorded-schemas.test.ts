import { join } from 'node:path';
import { validateAgainst, withDefaults } from '@belay/policy';
import { expect, onTestFinished, test } from 'vitest';
import { eventsOf, keySentFor } from '../support/belay.ts';
import { auto, createScripted } from '../support/scripted.ts';
import { describeWithSharedData, readJsonLines } from '../support/shared-data.ts';

const SETS = ['bfcl-live', 'github-mcp', 'pydantic-ai'];
/** JSON Schema takes this tool's example, whose `data` has other names than those listed. */
const UNLISTED = 'live_multiple_189-83-0/sendHttpRequest';
const CALLS_PER_STEP = 104;

describeWithSharedData('recorded tool schemas', 'tool-schemas', (folder) => {
  test('all are offered unchanged, and each example call is made, mended or refused', async () => {
    const rows = SETS.flatMap((set) => readJsonLines(join(folder, `${set}.jsonl`)));
    const examples = rows.flatMap(({ id, name, parameters, calls = [] }, row) =>
      calls.map(({ args, valid }) => {
        // Most of those that were recorded as invalid give `null` for an optional argument.
        const mended = valid
          ? args
          : Object.fromEntries(Object.entries(args).filter(([, it]) => it !== null));
        const fits = valid || validateAgainst(parameters, mended) === undefined;
        return { name, row, args, mended, valid: fits && id !== UNLISTED };
      }),
    );
    expect([rows.length, examples.length]).toEqual([648, 312]);
    const scripted = await createScripted(({ tools }) => ({
      'tools/effects.yaml': rows.map(({ name, description, parameters }) => ({
        name,
        description,
        input: parameters,
        http: { url: `${tools.url}/${name}` },
      })),
      'agents/agent.yaml': {
        name: 'agent',
        tools: rows.map(({ name }) => auto(name)),
        loop: { maxToolCalls: examples.length },
      },
    }));
    onTestFinished(() => scripted.close());
    // A model knows a tool only by the name under which it is offered.
    const steps = [0, 1, 2].map((step) => ({ tools }) => ({
      calls: examples
        .slice(step * CALLS_PER_STEP, (step + 1) * CALLS_PER_STEP)
        .map(({ row, args }) => ({ name: tools[row].function.name, args })),
    }));
    const script = scripted.script(steps);

    const run = await (await scripted.project.serve()).run(script.intent);

    expect(run.status).toBe('completed');
    expect(
      script.requests[0].tools.map(({ function: tool }) => [tool.description ?? '', tool.parameters]),
    ).toEqual(rows.map(({ description, parameters }) => [description, parameters]));
    const results = new Map(eventsOf(run, 'tool_result').map((event) => [event.callId, event]));
    const verdicts = eventsOf(run, 'reasoning')
      .flatMap(({ calls }) => calls)
      .map(({ callId, tool }) => ({
        tool,
        verdict: results.get(callId).cause ?? 'made',
        sent: scripted.tools.requests
          .filter(({ headers }) => headers['idempotency-key'] === keySentFor(run, callId))
          .map(({ path, body }) => [path, body]),
      }));
    expect(verdicts).toEqual(
      examples.map(({ name, row, mended, valid }) => ({
        tool: name,
        verdict: valid ? 'made' : 'invalid',
        sent: valid ? [[`/${name}`, withDefaults(rows[row].parameters, mended)]] : [],
      })),
    );
    expect(eventsOf(run, 'permission_check')).toHaveLength(312 - 12);
  }, 120_000);
});
