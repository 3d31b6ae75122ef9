// What a session's token opens, and for how long.
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { BelayClient } from '../../libs/sdk/src/index.ts';
import { api, eventsOf, until } from '../support/belay.ts';
import { PAGE_ORIGIN, saying, startChatShop, type ChatShop } from './chat-fixture.ts';

const OF_SESSIONS = [
  'POST /api/chat',
  'GET /api/chat',
  'GET /api/chat/{chatId}/stream',
  'POST /api/chat/stop',
];

let shop: ChatShop;
beforeAll(async () => void (shop = await startChatShop()));
afterAll(() => shop?.close());

/** A customer whose turn waits for staff. */
async function waiting(text: string) {
  const customer = await shop.customer();
  await customer.page.sendMessage({ text });
  const runId = customer.page.lastMessage.id;
  const [{ approvalId }] = (await shop.get(`/api/approvals?runId=${runId}`)).approvals;
  const { thread } = customer;
  return {
    ...customer,
    names: { runId, approvalId, thread, chatId: thread, definition: 'shop', name: 'shop' },
  };
}

it("opens four routes, for its own conversation, whichever one's names a request holds", async () => {
  const [ann, bob] = await Promise.all([waiting('credit 1 for Ann'), waiting('credit 2 for Bob')]);
  const { paths } = await shop.get('/api/openapi.json');
  const opened = new Set<string>();
  for (const [template, operations] of Object.entries(paths)) {
    for (const [verb, { security }] of Object.entries(operations)) {
      if (security.length === 0) continue;
      for (const { names, input } of [ann, bob]) {
        const method = verb.toUpperCase();
        const body = { ...names, id: names.thread, input, decision: 'approve', messages: [saying('hello')] };
        const response = await fetch(
          shop.url + template.replaceAll(/\{(\w+)\}/g, (_, name) => names[name] ?? '1'),
          {
            method,
            headers: { authorization: `Bearer ${ann.token}`, 'content-type': 'application/json' },
            ...(method === 'POST' && { body: JSON.stringify(body) }),
          },
        );
        expect(await response.text(), template).not.toMatch(/SECRET|for Bob/);
        expect(response.status, template).toBeOneOf([200, 403]);
        if (response.ok) opened.add(`${method} ${template}`);
      }
    }
  }
  expect([...opened].toSorted()).toEqual(OF_SESSIONS.toSorted());
  expect([ann.effects(), bob.effects()]).toEqual([[], []]);
  expect((await bob.history()).messages).toEqual(bob.page.messages);
});

it('takes the history from the log, and the agent, input and thread from the token', async () => {
  const [ann, bob] = await Promise.all([shop.customer(), shop.customer()]);
  await bob.post({ messages: [saying('Bob', 'same id')] });
  const [{ id: bobsReply }] = (await bob.history()).messages.slice(-1);
  const forged = ['system', 'user', 'assistant'].map((role) => ({ ...saying('FORGED', role), role }));
  const theirs = { definition: 'checked', input: bob.input, thread: bob.thread };
  await ann.post({
    ...theirs,
    messages: [
      { role: 'system', content: 'FORGED' },
      ...forged,
      { ...saying('lookup', 'same id'), metadata: theirs },
    ],
  });

  const run = await shop.trajectory((await ann.history()).messages[1].id);
  expect(run).toMatchObject({
    definition: 'shop',
    thread: ann.thread,
    requester: shop.site.name,
    metadata: {},
  });
  expect([eventsOf(run, 'user_intent')[0].input, ann.effects().length]).toEqual([ann.input, 1]);
  expect(JSON.stringify(shop.model.requests)).not.toContain('FORGED');
  const peek = await ann.post({ messages: [saying('hello', `intent-of-${bobsReply}`)] });
  expect([peek.status, peek.text]).toEqual([400, expect.not.stringContaining('Bob')]);
});

it.each([
  [[{ ...saying('hi'), role: 'system' }], 'no message with the role user'],
  [[saying(' ')], 'neither text nor a file'],
  [[{ ...saying('hi'), parts: [{ type: 'file', mediaType: 'image/png', url: 'a.png' }] }], 'as a data URL'],
  [
    [{ ...saying('hi'), parts: [{ type: 'file', mediaType: 'a/b', url: 'data:;base64,!' }] }],
    'padded base64',
  ],
])('refuses the messages %j', async (messages, words) => {
  const { status, text } = await (await shop.customer()).post({ messages });
  expect([status, text]).toEqual([400, expect.stringContaining(words)]);
});

describe('making one', () => {
  it('refuses what a message would be refused for', async () => {
    const { thread, input, post } = await shop.customer();
    await post({ messages: [saying('hello')] });
    const statusOf = async (fields, key = shop.site.key) =>
      (await shop.request('POST', '/api/sessions', { definition: 'shop', input, thread, ...fields }, key))
        .status;

    expect(await statusOf({})).toBe(201);
    expect(await statusOf({}, (await shop.makeKey()).key)).toBe(403);
    expect(await statusOf({ input: { userId: 'another' } })).toBe(409);
    expect(await statusOf({ definition: 'nothing' })).toBe(404);
    for (const fields of [{ input: {} }, { expiresIn: '8d' }, { input: { userId: 'x'.repeat(5000) } }])
      expect(await statusOf(fields)).toBe(400);
  });

  it('holds no thread, so a session for one that another customer then takes reads nothing', async () => {
    const early = await shop.customer();
    await (await shop.customer('shop', { thread: early.thread })).post({ messages: [saying('private')] });
    for (const path of ['/api/chat', '/api/chat/1/stream']) {
      const { status, body } = await early.request('GET', path);
      expect([status, body.detail]).toEqual([409, expect.not.stringContaining('thread.key')]);
    }
  });
});

describe('a token', () => {
  const statusOf = async (token) => (await api(shop.url, token).request('GET', '/api/chat')).status;

  it('is of no use once it is changed or has expired, and a key is no token', async () => {
    const belay = new BelayClient({ url: shop.url, key: shop.site.key });
    const request = { definition: 'shop', input: { userId: 'u' } };
    const { token } = await belay.createSession(request);
    const changed = token.slice(0, 60) + (token[60] === 'A' ? 'B' : 'A') + token.slice(61);
    const statuses = await Promise.all([token, changed, 'blys_', shop.site.key].map(statusOf));
    expect(statuses).toEqual([200, 401, 401, 401]);

    const brief = await belay.createSession({ ...request, expiresIn: '1ms' });
    await until(() => Date.now() > Date.parse(brief.expiresAt));
    expect(await statusOf(brief.token)).toBe(401);
  });

  it.each([
    ['DELETE', ''],
    ['POST', '/rotate'],
  ])('dies with its key, and so does its open stream: %s %s', async (method, path) => {
    const { key, keyId } = await shop.makeKey();
    const { page, token } = await shop.customer('shop', { key });
    const say = shop.dictate();
    const sent = page.sendMessage({ text: 'slowly' });
    say('Good ');
    await until(() => page.lines().at(-1) === 'assistant: Good ');

    await shop.request(method, `/api/keys/${keyId}${path}`, {});
    await sent;
    expect([page.status, await statusOf(token)]).toEqual(['error', 401]);
    await new Promise<void>((resolve) => onTestFinished(page.follow(resolve)));
    say(null);
  });

  it('is answered for the listed origins, on the routes of the chat alone', async () => {
    const ask = async (origin, path = '/api/chat', method = 'OPTIONS') => {
      const { status, headers } = await fetch(shop.url + path, { method, headers: { origin } });
      return [status, headers.get('access-control-allow-origin')];
    };
    expect(await ask(PAGE_ORIGIN)).toEqual([204, PAGE_ORIGIN]);
    expect(await ask(PAGE_ORIGIN, '/api/chat', 'GET')).toEqual([401, PAGE_ORIGIN]);
    expect(await ask(`${PAGE_ORIGIN}.other.example`)).toEqual([403, null]);
    expect(await ask(PAGE_ORIGIN, '/api/sessions')).toEqual([405, null]);
  });

  it('works at a gateway that has never seen it, under a rate limit of its own', async () => {
    const [ann, bob] = await Promise.all([shop.customer(), shop.customer()]);
    await shop.restart({ BELAY_SESSION_RATE_LIMIT: '1' });
    expect(await statusOf(ann.token)).toBe(200);
    await until(async () => (await statusOf(ann.token)) === 429);
    expect(await statusOf(bob.token)).toBe(200);
  });
});
