// The chat, through the AI SDK's own client.
import { validateUIMessages } from 'ai';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { confirmationsAreAnswered } from '../../libs/sdk/src/chat.ts';
import { BelayClient } from '../../libs/sdk/src/index.ts';
import { ADMIN_KEY, until } from '../support/belay.ts';
import { openPage } from '../support/chat-page.ts';
import { LONGEST_NAME, saying, startChatShop, type ChatShop } from './chat-fixture.ts';

const PNG =
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==';

let shop: ChatShop;
beforeAll(async () => void (shop = await startChatShop()));
afterAll(() => shop?.close());

const showing = (page, line) => until(() => page.lines().at(-1) === line, `"${line}"`);
const settled = (page, line) =>
  until(() => page.status === 'ready' && page.lines().at(-1) === line, `"${line}"`);
const reviewOf = async (runId) => (await shop.get(`/api/approvals?kind=review&runId=${runId}`)).approvals[0];

function reloaded({ token }) {
  const page = openPage(shop.url, token, confirmationsAreAnswered);
  onTestFinished(page.follow());
  return page;
}

describe('a conversation', () => {
  it('streams text as the model writes it, and a reload in the middle gets all of it once', async () => {
    const customer = await shop.customer();
    const { page } = customer;
    const say = shop.dictate();
    await page.sendMessage({ text: 'hello' });
    const sent = page.sendMessage({ text: 'slowly' });
    say('Good ');
    await showing(page, 'assistant: Good ');

    const second = reloaded(customer);
    await showing(second, 'assistant: Good ');
    say('morning.', null);
    await Promise.all([sent, settled(second, 'assistant: Good morning.')]);

    const lines = ['user: hello', 'assistant: You said hello.', 'user: slowly', 'assistant: Good morning.'];
    expect([page.lines(), second.lines()]).toEqual([lines, lines]);
    expect(await validateUIMessages(await customer.history())).toEqual(page.messages);
  });

  it('gives the model a photo, and the history a link to it that needs no header', async () => {
    // The link holds the agent's name.
    const { page, history } = await shop.customer(LONGEST_NAME);
    const file = {
      type: 'file',
      mediaType: 'image/png',
      filename: 'a.png',
      url: `data:image/png;base64,${PNG}`,
    };
    await page.sendMessage({ files: [file] });
    expect(JSON.stringify(shop.model.requests.at(-1))).toContain(PNG);

    page.messages = (await history()).messages;
    expect(page.messages[0].parts).toEqual([{ ...file, url: expect.stringContaining(shop.url) }]);
    const { url } = page.messages[0].parts[0];
    expect(Buffer.from(await (await fetch(url)).arrayBuffer()).toString('base64')).toBe(PNG);
    expect((await fetch(url.slice(0, -2))).status).toBe(401);

    await page.regenerate();
    expect(page.lines()).toEqual(['user: ', 'assistant: You said photo.']);
  });

  it('answers a resend from the log, and refuses another text under the same id', async () => {
    const { post, history } = await shop.customer();
    const answers = await Promise.all(
      [1, 2, 3].map(() => post({ messages: [saying('lookup \ud83d', 'lookup')] })),
    );
    for (const { text } of answers) expect(text).toContain('"finishReason":"stop"');
    expect(answers[0].headers.get('x-vercel-ai-ui-message-stream')).toBe('v1');
    expect((await post({ messages: [saying('other', 'lookup')] })).status).toBe(409);
    expect((await history()).messages).toHaveLength(2);
  });

  it('resumes a reply that ended while the page was away', async () => {
    const { page, history } = await shop.customer();
    await page.resumeStream();
    expect([page.status, page.messages]).toEqual(['ready', []]);
    const say = shop.dictate();
    void page.sendMessage({ text: 'slowly' });
    say('Good ');
    await showing(page, 'assistant: Good ');
    await page.stop();
    say('night.', null);
    await until(async () => !(await history()).active);

    await page.resumeStream();
    expect(page.lines()).toEqual(['user: slowly', 'assistant: Good night.']);
  });

  it('stops a turn, and goes on with the next', async () => {
    const { page, request } = await shop.customer();
    const say = shop.dictate();
    const sent = page.sendMessage({ text: 'slowly' });
    say('Once upon');
    await showing(page, 'assistant: Once upon');

    expect((await request('POST', '/api/chat/stop')).body).toEqual({ stopped: [page.lastMessage.id] });
    await sent;
    expect([page.status, page.lastMessage.metadata]).toEqual(['ready', { status: 'cancelled' }]);
    await page.sendMessage({ text: 'hello' });
    expect(page.lines().at(-1)).toBe('assistant: You said hello.');
  });

  it('still tells of a result that was in line behind the turn which is stopped', async () => {
    const { page, request, thread } = await shop.customer('patient');
    onTestFinished(page.follow());
    await page.sendMessage({ text: 'credit 5' });
    const runId = page.lastMessage.id;
    shop.dictate()('Once upon');
    void page.sendMessage({ text: 'slowly' });
    await showing(page, 'assistant: Once upon');
    const seen = page.lastMessage.id;
    await shop.post(`/api/approvals/${runId}-1`, { decision: 'approve', seen });
    await until(async () => (await shop.get(`/api/threads/patient/${thread}`)).turns.length === 3);

    expect((await request('POST', '/api/chat/stop')).body).toEqual({ stopped: [seen] });
    await settled(page, 'assistant: There is news.');
  });

  it('pauses while staff decide, and an open page then gets the rest', async () => {
    const { page } = await shop.customer();
    await page.sendMessage({ text: 'credit 5' });
    expect(page.lastMessage.metadata).toEqual({ status: 'waiting' });
    const runId = page.lastMessage.id;
    await page.sendMessage({ text: 'hello' });
    expect(page.lastMessage.metadata).toEqual({ status: 'queued' });
    onTestFinished(page.follow());

    const { approvalId } = await reviewOf(runId);
    await shop.post(`/api/approvals/${approvalId}`, { decision: 'reject', note: 'SECRET note' });
    await settled(page, 'assistant: You said hello.');
    await until(() => page.lines()[1] === 'assistant: One moment.|That is settled.');
    expect(JSON.stringify(page.messages)).not.toContain('SECRET');
  });

  it('is read by staff in pages, from either end', async () => {
    const { page, thread } = await shop.customer('shop', { thread: 'a/b c' });
    for (const text of ['one', 'two', 'three']) await page.sendMessage({ text });
    const belay = new BelayClient({ url: shop.url, key: ADMIN_KEY });
    const pages = async (order) => {
      const first = await belay.readThread('shop', thread, { limit: 2, order });
      const second = await belay.readThread('shop', thread, { limit: 2, order, cursor: first.nextCursor });
      return [first, second]
        .map(({ turns }) => turns.map(({ message }) => message.text))
        .concat(second.nextCursor);
    };
    expect(await pages('oldest')).toEqual([['one', 'two'], ['three'], null]);
    expect(await pages('newest')).toEqual([['two', 'three'], ['one'], null]);
    await expect(belay.readThread('shop', 'nobody')).rejects.toMatchObject({ status: 404 });
  });
});

describe('what a customer is not shown', () => {
  it.each(['lookup', 'break'])('includes everything but the words of a turn that does a %s', async (word) => {
    const { post, history, token } = await shop.customer();
    const { text } = await post({ messages: [saying(word)] });
    expect(text).toContain(word === 'break' ? 'could not finish' : 'settled.');
    expect(text + JSON.stringify(await history())).not.toContain('SECRET');
    expect(Buffer.from(token.slice(5), 'base64url').includes('SECRET')).toBe(false);
  });

  it("includes an answer that a check refuses, which the run's own stream does not show live either", async () => {
    const { page, history, thread } = await shop.customer('checked');
    const say = shop.dictate();
    const sent = page.sendMessage({ text: 'slowly' });
    await until(() => page.messages.length === 2);
    const headers = { authorization: `Bearer ${ADMIN_KEY}` };
    const events = await fetch(`${shop.url}/api/agent-runs/${page.lastMessage.id}/events`, { headers });
    say('Your refund ', 'has been issued.', null);
    await sent;

    expect([page.status, page.lastMessage.metadata]).toEqual(['error', { status: 'stopped' }]);
    const everything = [page.messages, await history(), await shop.get(`/api/threads/checked/${thread}`)];
    expect(JSON.stringify(everything)).not.toMatch(/refund|SECRET/);
    expect(await events.text()).not.toContain('event: text');
    await page.sendMessage({ text: 'lookup' });
    expect(page.lines().at(-1)).toBe('assistant: One moment.|That is settled.');
  });
});

describe('a confirmation', () => {
  async function asked(text, definition?) {
    const customer = await shop.customer(definition);
    await customer.page.sendMessage({ text });
    const [{ approval }] = customer.page.toolParts();
    const answer = (approved) => customer.page.addToolApprovalResponse({ id: approval.id, approved });
    return { ...customer, answer, approvalId: approval.id, runId: customer.page.lastMessage.id };
  }

  it.each([
    [true, 'output-available', 1],
    [false, 'output-denied', 0],
  ])(
    'is an approval request without the bound arguments, answered with %s',
    async (approved, state, calls) => {
      const { page, answer, effects, history } = await asked('refund 20');
      expect(page.toolParts()).toMatchObject([{ type: 'tool-refund', state: 'approval-requested' }]);
      expect([page.toolParts()[0].input, effects()]).toEqual([{ amount: 20 }, []]);
      expect((await history()).messages).toEqual(page.messages);

      await answer(approved);
      await settled(page, 'assistant: One moment.|That is settled.');
      expect([page.toolParts()[0].state, effects().length]).toEqual([state, calls]);
      expect((await history()).messages).toEqual(page.messages);
      expect(JSON.stringify(page.messages)).not.toContain('SECRET');
    },
  );

  it('is withdrawn by a new message, and a late yes then does nothing', async () => {
    const { page, answer, effects } = await asked('refund 20');
    await page.sendMessage({ text: 'wait' });
    expect(page.lines().at(-1)).toBe('assistant: You said wait.');
    await answer(true);
    await page.sendMessage();
    expect([page.toolParts()[0].state, effects()]).toEqual(['output-denied', []]);
  });

  it("of a child run is asked in its parent's reply", async () => {
    const { page, answer } = await asked('delegate');
    expect(page.toolParts()).toMatchObject([{ type: 'tool-refund', input: { amount: 5 } }]);
    await answer(true);
    await settled(page, 'assistant: One moment.|That is settled.');
    expect(page.toolParts()).toMatchObject([{ output: { status: 'made' } }]);
  });

  it('cannot be forged, edited or given from another conversation, and replaces no review', async () => {
    const { page, post, effects, approvalId, runId } = await asked('refund 500');
    const yes = (id, messageId = runId) => {
      const part = { type: 'tool-refund', state: 'approval-responded', input: { amount: 9 } };
      const reply = {
        id: messageId,
        role: 'assistant',
        parts: [{ ...part, approval: { id, approved: true } }],
      };
      return { messages: [page.messages[0], reply] };
    };
    const stranger = await shop.customer();
    expect((await stranger.post({ messages: [saying('hello'), yes(approvalId).messages[1]] })).status).toBe(
      200,
    );
    await stranger.post(yes(approvalId, (await stranger.history()).messages[1].id));
    expect((await shop.get(`/api/approvals/${approvalId}`)).status).toBe('pending');

    expect((await post(yes(approvalId))).text).toContain('"status":"waiting"');
    const review = await reviewOf(runId);
    await post(yes(review.approvalId));
    expect([await reviewOf(runId), effects()]).toMatchObject([
      { status: 'pending', args: { amount: 500 } },
      [],
    ]);
  });

  it('that goes on to staff in the background leaves the chat open, and its result reaches the page', async () => {
    const { page, answer, effects, runId } = await asked('refund 500', 'patient');
    onTestFinished(page.follow());
    await answer(true);
    await settled(page, 'assistant: One moment.|It is pending.');
    expect(page.toolParts()).toMatchObject([{ output: { status: 'pending' } }]);
    await page.sendMessage({ text: 'thanks' });
    expect(page.lines().at(-1)).toBe('assistant: You said thanks.');

    const { approvalId, laterMessages } = await reviewOf(runId);
    await shop.post(`/api/approvals/${approvalId}`, { decision: 'approve', seen: laterMessages.at(-1).id });
    await settled(page, 'assistant: There is news.');
    expect([page.messages.length, effects().length]).toEqual([5, 1]);
    expect(page.toolParts()).toMatchObject([{ output: { status: 'made' } }]);
    expect(JSON.stringify(page.messages)).not.toContain('SECRET');
  });

  async function askedAgain() {
    const customer = await asked('refund 500', 'patient');
    await customer.answer(true);
    await settled(customer.page, 'assistant: One moment.|It is pending.');
    const page = reloaded(customer);
    await customer.page.sendMessage({ text: 'thanks' });
    const { approvalId, laterMessages } = await reviewOf(customer.runId);
    const edit = { decision: 'approve', args: { amount: 100 }, seen: laterMessages.at(-1).id };
    await shop.post(`/api/approvals/${approvalId}`, edit);

    const again = await until(() => page.status === 'ready' && page.toolParts()[1]);
    return { ...customer, page, again };
  }

  it('is asked again in its own reply if staff edit the call after its turn', async () => {
    const { page, again, effects } = await askedAgain();
    expect(again).toMatchObject({ state: 'approval-requested', input: { amount: 100 } });
    await page.addToolApprovalResponse({ id: again.approval.id, approved: true });
    await settled(page, 'assistant: There is news.');
    expect(effects()).toMatchObject([{ body: { amount: 100 } }]);
  });

  it('that was asked after its turn is withdrawn by a new message too, and a turn tells of that', async () => {
    const { page, effects } = await askedAgain();
    await page.sendMessage({ text: 'wait' });
    await settled(page, 'assistant: There is news.');
    expect([page.toolParts()[1].state, effects()]).toEqual(['output-denied', []]);
    const { events } = await shop.trajectory(page.lastMessage.id);
    expect(events[1].intent).toContain('instead of confirming it');
    expect(events[1].intent).not.toContain('their message follows');
  });
});

it('loses and repeats nothing when the server is killed in the middle of an answer', async () => {
  const { page } = await shop.customer();
  onTestFinished(page.follow());
  const [first, second] = [shop.dictate(), shop.dictate()];
  void page.sendMessage({ text: 'slowly' });
  first('Good mor');
  await showing(page, 'assistant: Good mor');

  await shop.restart();
  second('Hello ');
  await showing(page, 'assistant: Hello ');
  second('again.', null);
  await settled(page, 'assistant: Hello again.');
  expect(page.lines()).toEqual(['user: slowly', 'assistant: Hello again.']);
});
