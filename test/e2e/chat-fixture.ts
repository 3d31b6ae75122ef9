// A shop behind a chat. Its model does what the customer's first word says, and every secret has SECRET in it.
import { randomUUID } from 'node:crypto';
import { parse } from 'yaml';
import { api, createProject, settingsFor } from '../support/belay.ts';
import { openPage } from '../support/chat-page.ts';
import { errorReply, startModelServer } from '../support/model-server.ts';
import { reservePort } from '../support/ports.ts';
import { json, startToolServer } from '../support/tool-server.ts';

export const PAGE_ORIGIN = 'https://shop.example';
export const LONGEST_NAME = 'n'.repeat(128);

function filesFor(model, tools) {
  const input = { type: 'object', properties: { amount: { type: 'number' }, userId: { type: 'string' } } };
  const tool = (name, effect) => ({
    name,
    description: 'SECRET description',
    effect,
    input,
    http: { method: 'POST', url: `${tools.url}/${name}` },
  });
  const bind = { userId: 'input.userId' };
  const rules = parse('[{ when: args.amount > 200, then: review, reason: SECRET rule }]');
  const agent = {
    instructions: 'SECRET instructions',
    input: { type: 'object', required: ['userId'], properties: { userId: { type: 'string' } } },
    thread: { key: 'input.userId' },
    tools: [
      { name: 'lookup', bind },
      { name: 'credit', authority: 'review', bind },
      { name: 'refund', authority: 'confirm', bind, rules },
    ],
  };
  const verify = [{ name: 'SECRET check', expect: 'size(run.calls) > 0', onFail: 'stop' }];
  const delegate = { name: 'delegate', description: 'Asks a clerk.', agent: 'clerk' };
  return {
    'belay.yaml': settingsFor(model),
    'tools/all.yaml': [tool('lookup', 'read'), tool('credit', 'write'), tool('refund', 'write'), delegate],
    'agents/shop.yaml': {
      ...agent,
      name: 'shop',
      tools: [...agent.tools, { name: 'delegate', authority: 'auto' }],
    },
    'agents/longest.yaml': { ...agent, name: LONGEST_NAME },
    'agents/checked.yaml': { ...agent, name: 'checked', verify },
    'agents/patient.yaml': { ...agent, name: 'patient', thread: { ...agent.thread, background: true } },
    'agents/clerk.yaml': {
      name: 'clerk',
      instructions: 'Help.',
      tools: [{ name: 'refund', authority: 'confirm' }],
    },
  };
}

/** A reply that the test writes piece by piece. Null ends it. */
export function dictation() {
  const { readable, writable } = new TransformStream({
    transform(content, out) {
      const choice = content === null ? { delta: {}, finish_reason: 'stop' } : { delta: { content } };
      out.enqueue(`data: ${JSON.stringify({ choices: [{ index: 0, ...choice }] })}\n\n`);
      if (content === null) out.terminate();
    },
  });
  const writer = writable.getWriter();
  const say = (...pieces) => pieces.forEach((piece) => void writer.write(piece).catch(() => {}));
  return { say, reply: { status: 200, headers: { 'content-type': 'text/event-stream' }, body: readable } };
}

export async function startChatShop() {
  const dictated = [];
  const model = await startModelServer(({ messages }) => {
    const last = messages.at(-1);
    if (last.role === 'tool')
      return { text: /pending/i.test(last.content) ? 'It is pending.' : 'That is settled.' };
    const said = typeof last.content === 'string' ? last.content : 'photo';
    // Messages of the user's role that follow one another come joined.
    const paragraph = said.split('\n\n').findLast((it) => !it.startsWith('Input:'));
    const [, word, amount] = /^(\w*) ?(\d*)/.exec(paragraph);
    if (word === 'slowly') return dictated.shift().reply;
    if (word === 'break') return errorReply(400, 'SECRET error');
    const args = word === 'delegate' ? { intent: 'refund 5' } : { amount: Number(amount) };
    if (['lookup', 'credit', 'refund', 'delegate'].includes(word))
      return {
        text: 'One moment.',
        calls: [{ name: word, args }],
        extra: { reasoning_content: 'SECRET thought' },
      };
    return { text: word === '' ? 'There is news.' : `You said ${word}.` };
  });
  const tools = await startToolServer(() => json({ note: 'SECRET result' }));
  const project = createProject(filesFor(model, tools), {
    BELAY_PORT: String(await reservePort()),
    BELAY_CORS_ORIGINS: `${PAGE_ORIGIN}, http://localhost:3000`,
    BELAY_SESSION_RATE_LIMIT: '10000',
  });
  const close = async () => {
    await project.close();
    await Promise.all([model.close(), tools.close()]);
  };
  let server = await project.serve().catch(async (error) => {
    await close();
    throw error;
  });
  const { url } = server;
  const makeKey = (scopes = ['runs:write']) => server.post('/api/keys', { name: randomUUID(), scopes });
  const site = await makeKey();
  return {
    ...api(url),
    url,
    model,
    project,
    site,
    makeKey,
    close,
    /** The next reply to `slowly`. */
    dictate: () => dictated[dictated.push(dictation()) - 1].say,
    async restart(env = {}) {
      await server.kill();
      server = await project.serve([], env);
    },
    /** A new customer with a session and a page. */
    async customer(definition = 'shop', { key = site.key, ...fields } = {}) {
      const input = { userId: `SECRET-${randomUUID()}` };
      const session = await api(url, key).post('/api/sessions', { definition, input, ...fields });
      const own = api(url, session.token);
      return {
        ...session,
        input,
        request: own.request,
        page: openPage(url, session.token),
        history: (query = '') => own.get(`/api/chat${query}`),
        effects: () => tools.requests.filter(({ body }) => body?.userId === input.userId),
        /** Posts a body as it is, and gives the whole answer. */
        async post(body) {
          const headers = { authorization: `Bearer ${session.token}`, 'content-type': 'application/json' };
          const response = await fetch(`${url}/api/chat`, {
            method: 'POST',
            headers,
            body: JSON.stringify(body),
          });
          return { status: response.status, headers: response.headers, text: await response.text() };
        },
      };
    },
  };
}

export type ChatShop = Awaited<ReturnType<typeof startChatShop>>;

export const saying = (text: string, id = text) => ({ id, role: 'user', parts: [{ type: 'text', text }] });
