import { createServer } from 'node:http';
import { once } from 'node:events';
import { BelayClient } from '@belay/sdk';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { ADMIN_KEY, createProject, settingsFor, until } from '../support/belay.ts';
import { textsUnder } from '../support/doc-shell.ts';
import { startNats } from '../support/nats.ts';
import { json, startToolServer } from '../support/tool-server.ts';

const TRACE_ID = '0af7651916cd43dd8448eb211c80319c';
const CALLER_SPAN = 'b7ad6b7169203331';

let nats, model, tools, receiver, project, belay;
/** Lets the model server finish the reply that it has begun. */
let finishReply = () => {};

const chunk = (delta, finish = null) =>
  `data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason: finish }] })}\n\n`;
const USAGE = `data: ${JSON.stringify({ choices: [], usage: { prompt_tokens: 7, completion_tokens: 3, total_tokens: 10 } })}\n\n`;

/** Streams by hand, so that a test can hold a reply open. */
async function startStreamingModel() {
  const server = createServer(async (request, response) => {
    const last = JSON.parse(Buffer.concat(await request.toArray()).toString()).messages.at(-1);
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    if (last.content === 'write slowly') {
      const dripping = setInterval(() => response.write(chunk({ content: 'drip ' })), 20);
      await new Promise((resolve) => (finishReply = resolve));
      clearInterval(dripping);
    }
    const call = { index: 0, id: 'c', function: { name: 'look_up', arguments: '{"who":"a private name"}' } };
    const delta = last.content === 'a private intent' ? { tool_calls: [call] } : { content: 'Done.' };
    response.end(`${chunk(delta, 'stop')}${USAGE}data: [DONE]\n\n`);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${server.address().port}/v1`,
    close: () => server.close().closeAllConnections(),
  };
}

const valueOf = ({ stringValue, intValue, arrayValue }) =>
  stringValue ?? (arrayValue ? arrayValue.values.map(valueOf) : Number(intValue));
const attributesOf = ({ attributes }) =>
  Object.fromEntries(attributes.map(({ key, value }) => [key, valueOf(value)]));
const spans = () =>
  receiver.requests
    .flatMap(({ body }) => body.resourceSpans)
    .flatMap(({ resource, scopeSpans }) =>
      scopeSpans
        .flatMap((scope) => scope.spans)
        .map((span) => ({
          ...span,
          service: attributesOf(resource)['service.name'],
          attributes: attributesOf(span),
        })),
    );
const scrape = async (url, key) =>
  (await fetch(`${url}/metrics`, { headers: key ? { authorization: `Bearer ${key}` } : {} })).text();

/** Each span of the guide's tree, as `service: parent > child`. One that names no service has its parent's. */
function documentedSpans(names) {
  const tree = textsUnder('guides/telemetry', 'Traces')[0].replaceAll(/<(\w+)>/g, (_, name) => names[name]);
  const open = [];
  return [...tree.matchAll(/^(\W*)(\w.*?)(?: {2,}([\w-]+).*)?$/gm)].map(([, indent, name, service]) => {
    open.length = indent.length / 2;
    open.push({ name, service: service ?? open.at(-1).service });
    return `belay-${open.at(-1).service}: ${open.map((span) => span.name).join(' > ')}`;
  });
}

/** The fields of each server-sent event. An example may leave out the rest of its data with `,…`. */
const framesIn = (text) =>
  text.split('\n\n').map((frame) => {
    const { data = '{}', ...fields } = Object.fromEntries(
      frame
        .split('\n')
        .filter(Boolean)
        .map((line) => line.split(/: (.*)/)),
    );
    return { ...fields, data: JSON.parse(data.replace(',…', '')) };
  });

beforeAll(async () => {
  [nats, model, tools, receiver] = await Promise.all([
    startNats(),
    startStreamingModel(),
    startToolServer(() => json({ secret: 'a private result' })),
    startToolServer(() => json({})),
  ]);
  project = createProject({
    'belay.yaml': settingsFor(model),
    'tools/look-up.yaml': { name: 'look_up', effect: 'read', http: { url: tools.url } },
    'agents/clerk.yaml': { name: 'clerk', tools: ['look_up'] },
  });
  belay = await project.cluster(nats.url, {
    BELAY_PORT: '0',
    OTEL_EXPORTER_OTLP_ENDPOINT: receiver.url,
    OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json',
    OTEL_BSP_SCHEDULE_DELAY: '100',
  });
});

afterAll(async () => {
  await project.close();
  await Promise.all([nats.stop(), model.close(), tools.close(), receiver.close()]);
});

test("a run across five processes is one connected trace, under its caller's, with no content", async () => {
  const response = await fetch(`${belay.url}/api/agent-runs?wait=50s`, {
    method: 'POST',
    headers: {
      authorization: `Bearer ${ADMIN_KEY}`,
      'content-type': 'application/json',
      traceparent: `00-${TRACE_ID}-${CALLER_SPAN}-01`,
    },
    body: JSON.stringify({ definition: 'clerk', intent: 'a private intent' }),
  });
  const { runId } = await response.json();
  await until(() => spans().length >= 10);

  const all = spans();
  const pathOf = (span) =>
    span.parentSpanId === CALLER_SPAN
      ? span.name
      : `${pathOf(all.find(({ spanId }) => spanId === span.parentSpanId))} > ${span.name}`;
  expect(new Set(all.map(({ traceId }) => traceId))).toEqual(new Set([TRACE_ID]));
  expect(new Set(all.map((span) => `${span.service}: ${pathOf(span)}`))).toEqual(
    new Set(documentedSpans({ definition: 'clerk', model: 'test-model', tool: 'look_up' })),
  );
  const named = (name) => all.find((span) => span.name === name).attributes;
  expect(named('invoke_agent clerk')).toMatchObject({
    'gen_ai.operation.name': 'invoke_agent',
    'belay.run.id': runId,
  });
  expect(named('chat test-model')).toMatchObject({
    'gen_ai.provider.name': 'openai',
    'gen_ai.usage.input_tokens': 7,
  });
  expect(named('execute_tool look_up')).toMatchObject({ 'gen_ai.tool.name': 'look_up' });
  expect(JSON.stringify(all)).not.toContain('a private');

  const logged = belay.processes.ledger.output.stderr
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect(logged).toContainEqual(expect.objectContaining({ runId, status: 'completed' }));
  // A planner logs a run's id only when something has gone wrong with it.
  expect(belay.processes.planner.output.stderr).not.toContain(runId);
});

test('a call is sent to a follower as the reference shows', async () => {
  const { runId } = await until(async () => (await belay.get('/api/agent-runs')).runs[0]);
  const [shown] = framesIn(textsUnder('reference/http', 'Following a run')[0]);

  const headers = { authorization: `Bearer ${ADMIN_KEY}` };
  const response = await fetch(`${belay.url}/api/agent-runs/${runId}/events`, { headers });
  const frames = framesIn(await response.text());

  const { seq } = frames.find(({ event }) => event === shown.event).data;
  expect(frames).toContainEqual({
    ...shown,
    id: String(seq),
    data: expect.objectContaining({ ...shown.data, seq, tool: 'look_up' }),
  });
});

test("the model's text reaches the SDK before the reply has ended", async () => {
  const client = new BelayClient({ url: belay.url, key: ADMIN_KEY });
  const { runId } = await belay.submit({ definition: 'clerk', intent: 'write slowly' });
  const pieces = [];
  const [shown] = framesIn(textsUnder('guides/telemetry', 'Live events')[0]);
  const onText = (piece) => pieces.push(piece) >= 3 && finishReply();
  const events = [];
  for await (const event of client.followRun(runId, { onText })) events.push(event);

  const { text } = events.find(({ type }) => type === 'reasoning');
  expect(pieces.length).toBeGreaterThanOrEqual(3);
  expect(pieces[0]).toEqual({
    ...shown.data,
    runId,
    step: 1,
    offset: expect.any(Number),
    text: expect.any(String),
  });
  for (const { step, offset, text: piece } of pieces)
    expect([step, text.slice(offset, offset + piece.length)]).toEqual([1, piece]);
});

test('metrics show the queue of a service that is down, and a worker reports on itself', async () => {
  expect(await scrape(belay.processes.planner.url)).toMatch(
    /^belay_work_seconds_count\{service="planner"\} [1-9]/m,
  );
  await belay.processes.planner.stop();
  for (const intent of ['one', 'two']) await belay.submit({ definition: 'clerk', intent });

  const metrics = await until(async () => {
    const text = await scrape(belay.url, ADMIN_KEY);
    return text.includes('belay_queue_depth{service="planner",pool="default"} 2') && text;
  });
  expect(Number(/^belay_queue_age_seconds\{service="planner".*\} (.*)$/m.exec(metrics)[1])).toBeGreaterThan(
    0,
  );
  expect(metrics).toContain('belay_queue_depth{service="guard",pool="default"} 0');
  expect(metrics).toContain('belay_runs{definition="clerk",status="running"} 2');
  expect(metrics).toContain('belay_tokens_total{definition="clerk"} 30');
});
