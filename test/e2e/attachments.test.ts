// Images and files, from an intent or a tool to the model, and back to a reader.
import { randomBytes } from 'node:crypto';
import { copyFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { deflateSync } from 'node:zlib';
import { LIMITS } from '@belay/contracts';
import { BelayClient } from '@belay/sdk';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { ADMIN_KEY, createProject, eventsOf, settingsFor } from '../support/belay.ts';
import { bodyOf, errorReply, startModelServer } from '../support/model-server.ts';
import { endpointTool } from '../support/scripted.ts';
import { bytes, startToolServer } from '../support/tool-server.ts';

const RUNS = '/api/agent-runs';
const png = (size = 500) => Buffer.concat([Buffer.from('\x89PNG', 'latin1'), randomBytes(size - 4)]);
const attach = (data, mediaType = 'image/png', name?) => ({ mediaType, data: data.toString('base64'), name });
const urlOf = (data) => `data:image/png;base64,${data.toString('base64')}`;
const imagesIn = ({ messages }) =>
  messages.flatMap(({ content }) => content).flatMap((part) => part?.image_url?.url ?? []);
const PHOTO = png(117_000);
const SNAP = { calls: [{ name: 'snap', args: { place: 'photo' } }] };

let model, tools, project, belay, client;
let replies: unknown[] = [];

beforeAll(async () => {
  model = await startModelServer((request) => {
    const reply = replies.shift() ?? { text: 'Done.' };
    return typeof reply === 'function' ? reply(request) : reply;
  });
  tools = await startToolServer(() => bytes(PHOTO, 200, { 'content-type': 'image/png' }));
  const offered = ['snap', 'peek'].map((name) => ({ name, authority: 'auto' }));
  const files = {
    'belay.yaml': settingsFor(model),
    'tools/camera.yaml': [
      endpointTool(tools.url, 'snap', { effect: 'read' }),
      endpointTool(tools.url, 'peek', { effect: 'read', select: "'A photo was taken.'" }),
    ],
    'agents/agent.yaml': { name: 'agent', instructions: 'Help.', tools: offered },
  };
  project = createProject(files, { NODE_OPTIONS: '--max-old-space-size=256' });
  belay = await project.serve();
  client = new BelayClient({ url: belay.url, key: ADMIN_KEY });
});
afterAll(async () => {
  await project?.close();
  await Promise.all([model.close(), tools.close()]);
});

const intentWith = (attachments, rest = {}) => ({
  definition: 'agent',
  intent: 'Look.',
  attachments,
  ...rest,
});

/** Also checks that the run replays, and that the log rebuilds its last request as it was sent. */
async function settled({ runId }) {
  const run = await belay.ended(runId);
  const requests = model.requests.splice(0);
  expect(run.status).toBe('completed');
  expect(await client.replayRun(runId)).toMatchObject({ difference: null });
  const { step } = run.events.findLast(({ promptHash }) => promptHash);
  const rebuilt = await belay.get(`${RUNS}/${runId}/prompts/${step}`);
  expect(JSON.stringify(rebuilt) === JSON.stringify(bodyOf(requests.at(-1)))).toBe(true);
  return { run, runId, requests, last: requests.at(-1) };
}

async function play(intent, script: unknown[] = []) {
  replies = script;
  return settled(await client.submit(intent));
}

test('20 MiB reach the model and a reader, and stay out of the events', async () => {
  const large = png(LIMITS.attachmentBytes);
  // A long integer makes the gateway read the numbers of the whole body.
  const intent = intentWith([attach(large)], { input: { order: '12345678901234567890' } });
  const { run, runId, last } = await play(intent);
  expect(imagesIn(last)[0] === urlOf(large)).toBe(true);
  expect(JSON.stringify(run).length).toBeLessThan(10_000);
  const [{ hash, ...rest }] = eventsOf(run, 'user_intent')[0].attachments;
  expect(rest).toEqual({ mediaType: 'image/png', bytes: large.length, tokens: 1600 });
  expect(large.equals(await client.readAttachment(runId, hash))).toBe(true);
});

test.each([
  [
    'one byte too many',
    () => [attach(Buffer.alloc(LIMITS.attachmentBytes)), attach(Buffer.alloc(1))],
    413,
    '20 MiB',
  ],
  ['bad base64', () => [{ mediaType: 'image/png', data: 'not base64!!' }], 400, 'base64'],
  ['a data URL', () => [{ mediaType: 'image/png', data: urlOf(png()) }], 400, 'base64'],
  ['a type with a line break', () => [attach(png(), 'image/png\r\nx: y')], 400, 'media type'],
  ['too many', () => Array.from({ length: LIMITS.attachments + 1 }, () => attach(png())), 400, '100'],
])('an intent is refused for %s', async (_, attachments, status, cause) => {
  const response = await belay.request('POST', RUNS, intentWith(attachments()));
  expect(response).toMatchObject({ status, body: { detail: expect.stringContaining(cause) } });
});

test('attachments are part of what makes an intent the same', async () => {
  const intent = intentWith([attach(png())], { id: 'same' });
  const { runId } = await play(intent);
  expect(await client.submit(intent)).toMatchObject({ runId });
  for (const attachments of [[attach(png())], [{ ...intent.attachments[0], name: 'b.png' }], undefined])
    await expect(client.submit({ ...intent, attachments })).rejects.toMatchObject({ status: 409 });
});

test("a tool's image follows its result, and survives a thread, a fork and an export", async () => {
  const own = png();
  const first = await play(intentWith([attach(own)], { thread: 'album' }), [SNAP]);
  const both = [urlOf(own), urlOf(PHOTO)];
  expect(imagesIn(first.last)).toEqual(both);
  expect(first.last.messages.map(({ role }) => role).join(' ')).toBe(
    'system user assistant tool assistant user',
  );
  expect(JSON.stringify(first.run).length).toBeLessThan(15_000);

  expect(imagesIn((await play(intentWith(null, { thread: 'album' }))).last)).toEqual(both);

  const at = eventsOf(first.run, 'cost')[0].seq;
  const fork = await settled(await client.forkRun(first.runId, { at }));
  expect(imagesIn(fork.last)).toEqual(both);
  const lines = Buffer.concat(await toArray(client.exportRun(fork.runId)))
    .toString()
    .split('\n');
  const verify = async (kept) => {
    writeFileSync(join(project.dir, 'run.jsonl'), kept.join('\n'));
    return (await project.belay(['verify', 'run.jsonl'])).code;
  };
  expect(await verify(lines)).toBe(0);
  expect(await verify(lines.filter((line) => !line.includes(PHOTO.toString('base64'))))).toBe(1);
});

async function toArray(pieces) {
  const all = [];
  for await (const piece of pieces) all.push(piece);
  return all;
}

test('select keeps an image from the model, but not from the log', async () => {
  const { run, last } = await play(intentWith([]), [{ calls: [{ name: 'peek', args: { place: 'photo' } }] }]);
  expect(imagesIn(last)).toEqual([]);
  expect(eventsOf(run, 'tool_result')[0].attachments).toMatchObject([{ bytes: PHOTO.length }]);
});

test('a server that takes only text gets a note, and the log says so', async () => {
  const refusal = errorReply(500, 'image input is not supported');
  const { run, last } = await play(intentWith([attach(png())]), [refusal]);
  expect(last.messages.at(-1).content).toMatch(
    /^Look\.\n\[The attachment \(image\/png, 500 bytes\) is not shown/,
  );
  expect(eventsOf(run, 'prompt_assembled')[0].withheld).toHaveLength(1);
  expect(eventsOf(run, 'model_failed')).toEqual([]);
});

test('a page or a drawing is only ever a download, and only from its own run', async () => {
  const script = Buffer.from('<svg onload="alert(1)"></svg>');
  const files = [
    attach(script, 'text/html', 'a"\r\n.html'),
    attach(Buffer.concat([script, script]), 'image/svg+xml'),
  ];
  const { run, runId } = await play(intentWith(files));
  const other = await play(intentWith([]));
  for (const { hash } of eventsOf(run, 'user_intent')[0].attachments) {
    const headers = { authorization: `Bearer ${ADMIN_KEY}` };
    const response = await fetch(`${belay.url}${RUNS}/${runId}/attachments/${hash}`, { headers });
    expect(await response.text()).toContain('<svg');
    expect(Object.fromEntries(response.headers)).toMatchObject({
      'content-type': 'application/octet-stream',
      'content-disposition': expect.stringMatching(/^attachment; filename\*=UTF-8''[\w%.]+$/),
      'content-security-policy': "default-src 'none'; sandbox",
      'x-content-type-options': 'nosniff',
    });
    await expect(client.readAttachment(other.runId, hash)).rejects.toMatchObject({ status: 404 });
  }
});

test('belay run attaches files, and tells their types from their bytes', async () => {
  const pages = deflateSync('<</Type/Pages>> <</Type/Page>> <</Type /Page>>');
  const pdf = Buffer.concat([
    Buffer.from('%PDF-1.5 <</Type/ObjStm>>\nstream\n'),
    pages,
    Buffer.from('\nendstream'),
  ]);
  const files = { 'a.png': png(), 'b.pdf': pdf, 'c.csv': 'sku,count', 'd.bin': Buffer.alloc(3) };
  for (const [name, data] of Object.entries(files)) writeFileSync(join(project.dir, name), data);
  const options = Object.keys(files).flatMap((name) => ['--attach', name]);
  const { stdout } = await project.belay(['run', 'agent', 'Look.', '--json', ...options]);
  const { run, last } = await settled(JSON.parse(stdout));
  expect(eventsOf(run, 'user_intent')[0].attachments[1]).toMatchObject({ name: 'b.pdf', tokens: 5000 });
  expect(last.messages.at(-1).content).toMatchObject([
    { text: expect.stringMatching(/"d\.bin".* is not shown[^]*\nsku,count\n/) },
    { type: 'image_url' },
    { type: 'file', file: { filename: 'b.pdf' } },
  ]);
});

test('a copy of the store holds them, and verifies', async () => {
  const photo = png(200_000);
  const { run, runId } = await play(intentWith([attach(photo)]));
  await belay.stop();
  const BELAY_DATA = join(project.dir, 'copy');
  const copied = await project.belay(['store', 'copy', '--to', `sqlite:${BELAY_DATA}`]);
  expect(copied).toMatchObject({ code: 0 });
  for (const key of ['signing.key', 'naming.key'])
    copyFileSync(join(project.dataDir, key), join(BELAY_DATA, key));
  belay = await project.serve([], { BELAY_DATA });
  const { hash } = eventsOf(run, 'user_intent')[0].attachments[0];
  const copy = new BelayClient({ url: belay.url, key: ADMIN_KEY });
  expect(photo.equals(await copy.readAttachment(runId, hash))).toBe(true);
  expect(await project.belay(['verify'], { BELAY_DATA })).toMatchObject({ code: 0 });
});
