import { afterAll, beforeAll, expect, test } from 'vitest';
import { eventsOf, keySentFor, settingsFor } from '../support/belay.ts';
import { auto, createScripted } from '../support/scripted.ts';
import { describeWithSharedData, readJsonFiles } from '../support/shared-data.ts';

const unordered = (calls) => calls.map((call) => JSON.stringify(call)).toSorted();

describeWithSharedData('recorded provider responses', 'provider-responses', (folder) => {
  const cases = readJsonFiles(folder).map(({ name, content }) => ({ name, ...content }));
  const failures = cases.filter((recorded) => recorded.expect.error !== null);
  const replies = cases.filter((recorded) => recorded.expect.error === null);
  const names = [
    ...new Set(replies.flatMap((recorded) => recorded.expect.toolCalls.map(({ name }) => name))),
  ];
  let scripted, belay;

  beforeAll(async () => {
    scripted = await createScripted(({ model, tools }) => {
      const once = settingsFor(model, { retry: { attempts: 1 } }).models.default;
      return {
        'belay.yaml': { models: { default: once, unstreamed: { ...once, stream: false } } },
        'tools/recorded.yaml': names.map((name) => ({ name, http: { url: `${tools.url}/${name}` } })),
        'agents/streamed.yaml': { name: 'streamed', tools: names.map(auto) },
        'agents/unstreamed.yaml': { name: 'unstreamed', model: 'unstreamed', tools: names.map(auto) },
      };
    });
    belay = await scripted.project.serve();
  });
  afterAll(() => scripted?.close());

  function runWith({ name, status, headers, body }) {
    const definition = name.endsWith('-stream') ? 'streamed' : 'unstreamed';
    return belay.run(scripted.script([{ status, headers, body }], { definition }).intent);
  }

  test('are all there', () => {
    expect([replies.length, failures.length]).toEqual([52, 19]);
  });

  test.concurrent.each(replies)('$name gives its calls, text and usage', async (recorded) => {
    const { toolCalls, text, usage, finishReason } = recorded.expect;

    const run = await runWith(recorded);

    const [reasoning] = eventsOf(run, 'reasoning');
    expect(reasoning).toMatchObject({ text, ...(usage ? { usage } : { estimated: true }) });
    expect(reasoning.calls.map(({ tool, args }) => ({ name: tool, args }))).toEqual(toolCalls);
    expect(eventsOf(run, 'cost')[0].tokens).toBe(reasoning.usage.totalTokens);
    const performed = scripted.tools.requests
      .filter(({ headers }) =>
        reasoning.calls.some(({ callId }) => keySentFor(run, callId) === headers['idempotency-key']),
      )
      .map(({ path, body }) => ({ name: path.slice(1), args: body }));
    expect(unordered(performed)).toEqual(unordered(toolCalls));
    expect(run).toMatchObject(
      finishReason === 'length'
        ? { status: 'stopped', fault: 'model' }
        : { status: 'completed', outcome: toolCalls.length > 0 ? 'Done.' : text },
    );
  });

  test.concurrent.each(failures)('$name gives its failure', async (recorded) => {
    const error = expect.stringContaining(recorded.expect.error);

    const run = await runWith(recorded);

    expect(eventsOf(run, 'model_failed')).toMatchObject([
      { error, ...(recorded.status !== 200 && { status: recorded.status }) },
    ]);
    expect(eventsOf(run, 'reasoning')).toEqual([]);
    expect(run).toMatchObject({ status: 'failed', fault: 'model', outcome: error });
    // A reply that began and reported no usage is counted by estimate.
    if (recorded.status === 200 && !recorded.expect.usage) expect(run.tokens).toBeGreaterThan(0);
    else expect(run.tokens).toBe(recorded.expect.usage?.totalTokens ?? 0);
  });
});
