// The time from a model's first token to the page's, with many chats open. Both ends are here, and share one clock.
import { availableParallelism, cpus, loadavg } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { createProject, settingsFor, until } from '../test/support/belay.ts';
import { openPage } from '../test/support/chat-page.ts';
import { startModelServer } from '../test/support/model-server.ts';

const { values } = parseArgs({ options: { chats: { type: 'string', default: '500' } } });
const CHATS = Number(values.chats);
const TURNS_A_SECOND = 20;
const THINKING_MS = 500;
const [TOKENS, TOKEN_MS] = [20, 50];
const TARGET_MS = 50;

type Page = ReturnType<typeof openPage>;

/** By the text of the message. */
const firstTokenAt = new Map<string, number>();
let beforeReply = (_text: string): Promise<unknown> => sleep(THINKING_MS);

async function* replyTo(text: string): AsyncGenerator<string> {
  const frame = (choice: object): string =>
    `data: ${JSON.stringify({ choices: [{ index: 0, ...choice }] })}\n\n`;
  await beforeReply(text);
  firstTokenAt.set(text, performance.now());
  for (let token = 0; token < TOKENS; token++) {
    yield frame({ delta: { content: 'word ' } });
    await sleep(TOKEN_MS);
  }
  yield frame({ delta: {}, finish_reason: 'stop' });
}

/** Sends a message, and gives the time that its reply's first token took. */
async function turn(page: Page, text: string): Promise<number> {
  const place = page.messages.length + 1;
  let shownAt: number | undefined;
  const unsubscribe = page['~registerMessagesCallback'](() => {
    if (page.messages[place]?.parts.some((it) => it.type === 'text' && it.text))
      shownAt ??= performance.now();
  });
  await page.sendMessage({ text });
  unsubscribe();
  const sentAt = firstTokenAt.get(text);
  const isWhole = page.lines()[place]?.trim() === `assistant:${' word'.repeat(TOKENS)}`;
  if (!isWhole || shownAt === undefined || sentAt === undefined)
    throw new Error(`The reply to "${text}" did not arrive whole: ${page.error}`);
  return shownAt - sentAt;
}

const inTurn = (index: number): Promise<void> => sleep((1000 * index) / TURNS_A_SECOND);

async function measure(title: string, pages: Page[]): Promise<void> {
  const turns = pages.map((page, index) => inTurn(index).then(() => turn(page, `${title} ${index}`)));
  const times = (await Promise.all(turns)).toSorted((a, b) => a - b);
  const at = (share: number): number => times[Math.floor(share * times.length)] ?? Infinity;
  console.log(`${title}: median ${at(0.5).toFixed(1)} ms, p99 ${at(0.99).toFixed(1)} ms`);
  if (at(0.5) >= TARGET_MS) process.exitCode = 1;
}

const model = await startModelServer(({ messages }) => ({
  status: 200,
  headers: { 'content-type': 'text/event-stream' },
  body: replyTo(messages.at(-1)?.content ?? ''),
}));
const project = createProject(
  { 'belay.yaml': settingsFor(model), 'agents/bench.yaml': { name: 'bench', instructions: 'Help.' } },
  { BELAY_CONCURRENCY: String(2 * CHATS) },
);
const closers: (() => unknown)[] = [];

try {
  console.log(`${availableParallelism()} cores of ${cpus()[0]?.model}, Node ${process.versions.node}`);
  console.log(
    `Load average ${loadavg()[0]?.toFixed(1)}; ${CHATS} chats; the target is a median under ${TARGET_MS} ms`,
  );
  const belay = await project.serve();
  const { key } = await belay.post('/api/keys', { name: 'site', scopes: ['runs:write'] });
  const pages: Page[] = [];
  while (pages.length < CHATS) {
    const { body } = await belay.request('POST', '/api/sessions', { definition: 'bench' }, key);
    const page = openPage(belay.url, body.token);
    closers.push(page.follow());
    pages.push(page);
  }
  await measure('Chats that take turns', pages);

  // The model holds every reply back until the last has been asked for, so all of the streams are open together.
  const asked = model.requests.length + CHATS;
  const allAsked = until(() => model.requests.length >= asked, 'every request', 120_000);
  beforeReply = (text) => allAsked.then(() => inTurn(Number(text.split(' ').at(-1))));
  await measure('Chats that all wait for a reply', pages);
} finally {
  await Promise.all(closers.map((close) => close()));
  await project.close();
  await model.close();
}
