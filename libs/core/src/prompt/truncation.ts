// Ollama cuts a prompt that is too long for its window, and answers as if it had read all of it. The only sign is the
// count of tokens that it reports.
import { isJsonObject, type Message, type Prompt, type ToolOffer, type Usage } from '@belay/contracts';

/** Mocks and proxies make small counts up. */
const LEAST_EVIDENCE = 500;
/** Of the fewest tokens that the prompt can have. */
const FAR_SHORTER = 0.7;
/** Some proxies count by this rule, whatever the text. */
const CHARACTERS_PER_TOKEN = 4;
/** Windows are multiples of this, and a prompt that was cut within a message fills its window exactly. */
const WINDOW_STEP = 512;
const DEFAULT_WINDOW = 4096;
/** Tokenizers split text into such pieces first, and make at least one token of each. */
const PIECE =
  /[^\p{L}\p{N}\n]?(?:[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]{1,3}|[\p{L}\p{M}]{1,24})|\p{N}{1,3}|[^\s\p{L}\p{N}]{1,128}/gu;

export interface Truncation {
  /** The tokens that the server says it read. */
  readonly read: number;
  /** The fewest that were sent. */
  readonly sent: number;
  /** The server's likely window. */
  readonly window: number;
}

export function truncationOf(prompt: Prompt, usage: Usage | null): Truncation | undefined {
  const read = usage ? tokensRead(usage) : 0;
  if (read < LEAST_EVIDENCE) return undefined;
  const texts = [prompt.system, ...prompt.tools.map(wordsOfTool), ...prompt.messages.map(wordsOfMessage)];
  const isFull = read % WINDOW_STEP === 0;
  const byLength = texts.reduce((sum, { length }) => sum + length, 0) / CHARACTERS_PER_TOKEN;
  if (!isFull && read >= FAR_SHORTER * byLength) return undefined;
  const sent = texts.reduce((sum, text) => sum + (text.match(PIECE)?.length ?? 0), 0);
  if (read >= (isFull ? sent : FAR_SHORTER * sent)) return undefined;
  // Otherwise whole messages were dropped, and the window is some way above what was left.
  return { read, sent, window: isFull ? read : Math.max(DEFAULT_WINDOW, 2 ** Math.ceil(Math.log2(read))) };
}

/** Some servers count cached tokens apart. Where they do not, counting them twice errs toward believing the reply. */
function tokensRead({ inputTokens, cachedTokens = 0 }: Usage): number {
  const fillsWindow = inputTokens % WINDOW_STEP === 0 && cachedTokens <= inputTokens;
  return fillsWindow ? inputTokens : inputTokens + cachedTokens;
}

/** Servers write a schema out in forms of their own, so only what all of them keep is counted. */
function wordsOfTool({ name, description, input: { properties } }: ToolOffer): string {
  const fields = Object.entries(isJsonObject(properties) ? properties : {}).map(([field, schema]) =>
    isJsonObject(schema) && typeof schema.description === 'string' ? `${field} ${schema.description}` : field,
  );
  return [name, description, ...fields].join(' ');
}

function wordsOfMessage(message: Message): string {
  if (message.role !== 'assistant') return message.text;
  // Chat templates drop the reasoning that 0.1.0 left in a reply's text.
  const said = message.text.split('</think>').at(-1);
  return [said, ...message.calls.map(({ args }) => JSON.stringify(args))].join(' ');
}
