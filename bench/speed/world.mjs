// The model and the tool, in a process of their own. It remembers every call, and is the judge of every run.
import { randomBytes } from 'node:crypto';
import { createServer } from 'node:http';

const ARGUMENT_BYTES = 200;
const RESULT_BYTES = 1024;
const LARGE_RESULT_BYTES = 100_000;
const SLOW_REPLY_MS = 1000;
const SLOW_PIECES = 10;
/** Made up. From 500 tokens on, Belay would take a count far below the prompt's size to mean that it was cut. */
const USAGE = { prompt_tokens: 400, completion_tokens: 50, total_tokens: 450 };

/** For each run: its calls in order, as `m0 t0 m1 …`, and when the last model reply ended. */
const runs = new Map();
const gaps = [];
/** The open calls that have no answer coming, a model's with the completion that it waits for. */
const stalled = new Map();
/** How long the models `paced` and `held` take. While that is null, they do not answer. */
const delays = { paced: null, held: null };

const randomText = (length) => randomBytes(length).toString('base64').slice(0, length);

function note(id, call) {
  const run = runs.get(id) ?? { calls: [], repliedAt: undefined };
  runs.set(id, run);
  run.calls.push(call);
  return run;
}

/** An intent reads `<run id> <tool calls>`, before any input. In a thread, earlier runs come before it. */
function reply({ messages, tools }) {
  const start = messages.findLastIndex(
    ({ role, content }) => role === 'user' && /^\S+ \d+(\n|$)/.test(content),
  );
  const [id, wanted] = messages[start].content.split(/\s/);
  const step = messages.slice(start).filter(({ role }) => role === 'tool').length;
  const run = note(id, `m${step}`);
  if (run.repliedAt !== undefined) gaps.push(performance.now() - run.repliedAt);
  if (step === Number(wanted))
    return { run, message: { role: 'assistant', content: 'Done.' }, finish: 'stop' };
  const filler = ARGUMENT_BYTES - JSON.stringify({ id, step, text: '' }).length;
  const call = {
    name: tools[0].function.name,
    arguments: JSON.stringify({ id, step, text: randomText(filler) }),
  };
  const message = {
    role: 'assistant',
    content: null,
    tool_calls: [{ id: `call_${step}`, type: 'function', function: call }],
  };
  return { run, message, finish: 'tool_calls' };
}

function send(response, value) {
  const body = JSON.stringify(value);
  response
    .writeHead(200, { 'content-type': 'application/json', 'content-length': Buffer.byteLength(body) })
    .end(body);
}

function streamSlowly(response, { run, message, finish }) {
  const frame = (chunk) => response.write(`data: ${JSON.stringify(chunk)}\n\n`);
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  let pieces = 0;
  const timer = setInterval(() => {
    if (++pieces < SLOW_PIECES) return frame({ choices: [{ index: 0, delta: { content: 'thinking ' } }] });
    clearInterval(timer);
    const delta = { ...message, tool_calls: message.tool_calls?.map((call, index) => ({ index, ...call })) };
    frame({ choices: [{ index: 0, delta, finish_reason: finish }], usage: USAGE });
    run.repliedAt = performance.now();
    return response.end('data: [DONE]\n\n');
  }, SLOW_REPLY_MS / SLOW_PIECES);
}

/** Judges the runs whose ids start with `batch`, and forgets them. */
function judge({ batch, ids, toolCalls }) {
  const right =
    Array.from({ length: toolCalls }, (_, step) => `m${step} t${step} `).join('') + `m${toolCalls}`;
  const wrong = ids.filter((id) => runs.get(id)?.calls.join(' ') !== right);
  for (const id of ids) runs.delete(id);
  const strangers = [...runs.keys()].filter((id) => id.startsWith(batch));
  return { wrong: wrong.length, strangers: strangers.length, gaps: gaps.splice(0) };
}

function stall(response, completion = {}) {
  stalled.set(response, completion);
  response.once('close', () => stalled.delete(response));
}

function sendWhenDue(response, completion) {
  const delay = delays[completion.model];
  if (delay === undefined) send(response, completion);
  else if (delay === null) stall(response, completion);
  else setTimeout(send, delay, response, completion);
}

/** Also applies to the calls that were stalled, and says how many there were. */
function setDelays(changes) {
  const before = [...stalled];
  Object.assign(delays, changes);
  for (const [response, completion] of before.filter(([, { model }]) => typeof delays[model] === 'number')) {
    stalled.delete(response);
    sendWhenDue(response, completion);
  }
  return { stalled: before.length };
}

function answer(path, body, response) {
  if (path === '/judge') return send(response, judge(body));
  if (path === '/delays') return send(response, setDelays(body));
  if (path === '/tool/hung') return stall(response);
  if (path.startsWith('/tool')) {
    note(body.id, `t${body.step}`);
    const bytes = path === '/tool/large' ? LARGE_RESULT_BYTES : RESULT_BYTES;
    return send(response, { text: randomText(bytes - '{"text":""}'.length) });
  }
  const made = reply(body);
  if (body.stream) return streamSlowly(response, made);
  const choice = { index: 0, message: made.message, finish_reason: made.finish };
  return sendWhenDue(response, {
    id: 'bench',
    object: 'chat.completion',
    model: body.model,
    choices: [choice],
    usage: USAGE,
  });
}

const server = createServer({ keepAliveTimeout: 120_000 }, (request, response) => {
  const chunks = [];
  request.on('data', (chunk) => chunks.push(chunk));
  request.on('end', () => answer(request.url, JSON.parse(Buffer.concat(chunks).toString()), response));
});
server.listen({ host: '127.0.0.1', port: 0, backlog: 8192 }, () => {
  console.log(JSON.stringify({ url: `http://127.0.0.1:${server.address().port}` }));
});
