import { createHash } from 'node:crypto';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import canonicalize from 'canonicalize';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { ADMIN_KEY, eventsOf } from '../support/belay.ts';
import { agentWith, answersIn, createScripted } from '../support/scripted.ts';
import { json, text } from '../support/tool-server.ts';

const EVENT_BYTES = 256 * 1024;
const LONG_PROMPT = 'Mind the rules. '.repeat(2000);
const sha256 = (value) => createHash('sha256').update(value).digest('hex');
let scripted, belay;
/** Every run so far, for the restart at the end. */
const kept = [];

beforeAll(async () => {
  scripted = await createScripted(() => ({
    'agents/wordy.yaml': agentWith('wordy', { instructions: LONG_PROMPT, loop: { maxSteps: 101 } }),
  }));
  belay = await scripted.project.serve();
});
afterAll(() => scripted?.close());

/** Runs an intent to its end, and checks what must hold of any log. */
async function logged(intent) {
  const run = await belay.run(intent);
  expect(run.status).toBe('completed');
  for (const { hash, ...event } of run.events) {
    expect(hash).toBe(sha256(canonicalize(event)));
    expect(Buffer.byteLength(JSON.stringify(event))).toBeLessThanOrEqual(EVENT_BYTES);
    // JSON.stringify escapes a surrogate only where it stands alone.
    expect(JSON.stringify(event)).not.toMatch(/\\ud[89a-f]/);
  }
  kept.push(run);
  return run;
}

async function wholeField(run, type, field) {
  const { hash } = eventsOf(run, type)[0].refs[field];
  const headers = { authorization: `Bearer ${ADMIN_KEY}` };
  const response = await fetch(`${belay.url}/api/agent-runs/${run.runId}/content/${hash}`, { headers });
  const sent = await response.text();
  expect(sha256(sent)).toBe(hash);
  return JSON.parse(sent);
}

/** What the model is shown of a thread when one more message comes. */
async function historyOf(thread) {
  const { intent, requests } = scripted.script([], { thread });
  await belay.run(intent);
  return requests[0].messages;
}

function storedBytes() {
  const store = new Database(join(scripted.project.dataDir, 'events.db'), { readonly: true });
  const bytes = store.prepare('SELECT sum(octet_length(json)) FROM records').pluck().get();
  store.close();
  return bytes;
}

test.each([
  ['U+0000', 'a\0b', 'a\0b'],
  ['half an emoji', 'a\ud83db\ude00', 'a\ufffdb\ufffd'],
  // The model server splits its text in the middle, which here is inside the emoji.
  ['an emoji split between two chunks', 'a😀b', 'a😀b'],
])('%s is stored and read back, wherever it comes from', async (thread, sent, stored) => {
  const endpoint = scripted.endpoint(json({ [sent]: sent }));
  const script = scripted.script([
    { text: sent, calls: [endpoint.call('write', { [sent]: sent })] },
    { text: sent },
  ]);
  const [value, expected] = [{ [sent]: sent }, { [stored]: stored }];
  const intent = {
    ...script.intent,
    intent: `${script.tag} ${sent}`,
    id: sent,
    input: value,
    metadata: value,
    thread,
  };

  const run = await logged(intent);

  expect(run).toMatchObject({ outcome: stored, intentId: stored, metadata: expected });
  expect(eventsOf(run, 'user_intent')).toMatchObject([
    { intent: `${script.tag} ${stored}`, input: expected },
  ]);
  expect(eventsOf(run, 'tool_called')).toMatchObject([{ args: expected }]);
  expect(endpoint.requests.map(({ body }) => body)).toEqual([expected]);
  expect(answersIn(script.requests[1])).toEqual([JSON.stringify(expected)]);
  const { runs } = await belay.get(`/api/agent-runs?intentId=${encodeURIComponent(stored)}`);
  expect(runs.map((summary) => ({ ...summary, events: run.events }))).toEqual([run]);
  expect((await belay.submit(intent)).runId).toBe(run.runId);
});

// One of the two puts an emoji across each cut: of titles, summaries, errors, excerpts and chunks.
test.each(['', 'x'])('an emoji at a cut point is never halved (padding "%s")', async (padding) => {
  const emoji = (count) => padding + '😀'.repeat(count) + padding;
  const [large, failing] = [text(emoji(100_000)), text(emoji(10_000), 400)].map((it) =>
    scripted.endpoint(it),
  );
  const script = scripted.script([{ text: emoji(500), calls: [large.call('read'), failing.call('read')] }]);

  const run = await logged({ ...script.intent, intent: `${script.tag} ${emoji(500)}` });

  expect(JSON.stringify([run, script.requests])).not.toMatch(/\ufffd|\\ud[89a-f]/);
  const results = { ...run, events: run.events.filter(({ ok }) => ok) };
  expect(await wholeField(results, 'tool_result', 'result')).toBe(emoji(100_000));
});

test('a 5 MB result is kept whole, the model gets a marked excerpt, and the tool runs once', async () => {
  const rows = Array.from({ length: 50_000 }, (_, row) => `row ${row} `.padEnd(100, '.'));
  const endpoint = scripted.endpoint(json({ rows }));
  const script = scripted.script([{ calls: [endpoint.call('write')] }], { thread: 'large result' });

  const run = await logged(script.intent);

  expect(endpoint.requests).toHaveLength(1);
  expect(JSON.stringify(await wholeField(run, 'tool_result', 'result')) === JSON.stringify({ rows })).toBe(
    true,
  );
  const [excerpt] = answersIn(script.requests[1]);
  expect(excerpt).toMatch(/^\[Excerpt.* 5150010 bytes\.\].*row 0 .*row 49999 /s);
  expect(excerpt.length).toBeLessThan(25_000);
});

test('an input, arguments and a reply larger than an event all arrive whole', async () => {
  const [input, argument, reply] = ['i', 'a', 'r'].map((letter) => `${letter}é`.repeat(150_000));
  const endpoint = scripted.endpoint();
  const script = scripted.script([{ calls: [endpoint.call('write', { argument })] }, { text: reply }], {
    input: { input },
    thread: 'large fields',
  });

  const run = await logged(script.intent);

  const history = JSON.stringify(await historyOf('large fields'));
  const arrived = {
    inputAtModel: script.requests[0].messages[1].content.includes(input),
    inputInLog: (await wholeField(run, 'user_intent', 'input')).input === input,
    argumentAtTool: endpoint.requests[0].body.argument === argument,
    argumentInLog: (await wholeField(run, 'tool_called', 'args')).argument === argument,
    replyInLog: (await wholeField(run, 'run_ended', 'outcome')) === reply,
    replyAtCaller: run.outcome === reply,
    allInThread: [input, argument, reply].every((value) => history.includes(value)),
  };
  expect(Object.keys(arrived).filter((place) => !arrived[place])).toEqual([]);
});

test('storage grows with the steps, not their square, and holds a long prompt once', async () => {
  async function bytesFor(steps) {
    const endpoint = scripted.endpoint();
    const replies = Array.from({ length: steps }, (_, step) => ({
      calls: [endpoint.call('read', { step })],
    }));
    const { intent, tag } = scripted.script(replies, { definition: 'wordy' });
    const before = storedBytes();
    await logged({ ...intent, intent: `${tag} ${LONG_PROMPT}` });
    expect(endpoint.requests).toHaveLength(steps);
    return storedBytes() - before - LONG_PROMPT.length;
  }

  const [short, long] = [await bytesFor(10), await bytesFor(100)];

  expect(long / short).toBeLessThan(11);
  expect(long / 100).toBeLessThan(LONG_PROMPT.length / 5);
}, 120_000);

test('all of these read the same after kill -9, and show the model the same', async () => {
  const threads = [...new Set(kept.flatMap(({ thread }) => thread ?? []))];
  const before = await Promise.all(threads.map(historyOf));
  expect(threads).not.toEqual([]);

  await belay.kill();
  belay = await scripted.project.serve();

  for (const run of kept)
    expect(sha256(canonicalize(await belay.trajectory(run.runId)))).toBe(sha256(canonicalize(run)));
  for (const [index, thread] of threads.entries()) {
    const after = (await historyOf(thread)).slice(0, before[index].length);
    expect(sha256(JSON.stringify(after)), thread).toBe(sha256(JSON.stringify(before[index])));
  }
});
