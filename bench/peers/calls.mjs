// A model call and a tool call, as a peer makes them: on `fetch`, as the openai client comes, or on undici, as Belay does.
import OpenAI from 'openai';
import { Agent, request } from 'undici';
import { TOOL } from './tool.mjs';

const [world, transport] = process.argv.slice(2);
const dispatcher = new Agent();
const client = new OpenAI({ baseURL: `${world}/v1`, apiKey: 'none', maxRetries: 0 });
const HEADERS = { 'content-type': 'application/json' };

async function post(path, value) {
  const options = { method: 'POST', headers: HEADERS, body: JSON.stringify(value) };
  if (transport === 'fetch') return (await fetch(world + path, options)).json();
  return (await request(world + path, { ...options, dispatcher })).body.json();
}

export async function callModel(messages) {
  const body = { model: 'bench', messages, tools: [{ type: 'function', function: TOOL }] };
  const completion = await (transport === 'fetch'
    ? client.chat.completions.create(body)
    : post('/v1/chat/completions', body));
  return completion.choices[0].message;
}

export async function callTool({ id, function: { arguments: args } }) {
  return { role: 'tool', tool_call_id: id, content: JSON.stringify(await post('/tool', JSON.parse(args))) };
}

/** The agent loop. `step` wraps each call, and is where a durable engine stores its result. */
export async function loop(intent, step) {
  const messages = [{ role: 'user', content: intent }];
  for (;;) {
    const reply = await step('model', () => callModel(messages));
    messages.push(reply);
    if (!reply.tool_calls) return reply.content;
    for (const call of reply.tool_calls) messages.push(await step('tool', () => callTool(call)));
  }
}
