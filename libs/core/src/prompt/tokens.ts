// An estimate, on the high side for prose and JSON. Providers' tokenizers differ, so none would be exact, and a
// provider that says "too long" is believed over it.
import { asData, attachmentTokens, type Message, type Prompt } from '@belay/contracts';

const TOKEN = / ?(?:[A-Z]?[a-z]{1,6}|[A-Z]{1,2}|[!-/:-@[-`{-~]{1,2})|\d{1,3}|\s{1,8}|[^]/gu;
const MESSAGE_OVERHEAD = 4;
const CALL_OVERHEAD = 12;

/** How many tokens, up to `most`, `text` starts with, and where they end. */
export function scan(text: string, most: number): { tokens: number; end: number } {
  const pattern = new RegExp(TOKEN);
  let tokens = 0;
  let end = 0;
  for (; tokens < most && pattern.test(text); tokens++) end = pattern.lastIndex;
  return { tokens, end };
}

export function tokensIn(text: string): number {
  return scan(text, Infinity).tokens;
}

/** The start of `text`, with a notice if that is not all of it. */
export function clipText(text: string, tokens: number): string {
  const { end } = scan(text, tokens);
  if (end === text.length) return text;
  return `${text.slice(0, end)}\n[Truncated: ${text.length - end} more characters did not fit.]`;
}

// A cache. Its keys are immutable, and each entry is collected with its key.
const sizes = new WeakMap<object, number>();

function cached(part: object, measure: () => number): number {
  const size = sizes.get(part) ?? measure();
  sizes.set(part, size);
  return size;
}

export function tokensOf(message: Message): number {
  return cached(message, () => {
    const own = MESSAGE_OVERHEAD + tokensIn(message.text) + attachmentTokens([message]);
    if (message.role === 'user') return own;
    if (message.role === 'tool')
      return (
        own +
        CALL_OVERHEAD +
        (message.dataFrom === undefined ? 0 : tokensIn(asData('result', message.tool, '')))
      );
    const calls = message.calls.map(
      ({ tool, args }) => CALL_OVERHEAD + tokensIn(tool + JSON.stringify(args)),
    );
    return calls.reduce(
      (sum, size) => sum + size,
      own + (message.echo ? tokensIn(JSON.stringify(message.echo)) : 0),
    );
  });
}

export function promptTokens({ system, dataNotice = '', tools, messages }: Prompt): number {
  const fixed = tokensIn(system + dataNotice) + cached(tools, () => tokensIn(JSON.stringify(tools)));
  return messages.reduce((sum, message) => sum + tokensOf(message), fixed);
}
