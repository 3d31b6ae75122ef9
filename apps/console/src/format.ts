import type { JsonObject, OpenWait, WaitingFor } from '@belay/contracts';
import { parseJson } from '@belay/contracts/numbers';
import { inTwoUnits } from '@belay/contracts/time-units';

/** Controls, bidi marks and whatever takes no room, except the joiners inside an emoji. */
const HIDDEN =
  /[^\P{Cc}\t\n]|(?!(?<=\p{Extended_Pictographic})\uFE0F|(?<=\p{Extended_Pictographic}\uFE0F?)\u200D)[\p{Cf}\p{Cs}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu;

/** Spells hidden characters as JSON does, so that JSON text keeps its meaning. */
export function visible(text: string): string {
  return text.replace(HIDDEN, (character) =>
    character
      .split('')
      .map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`)
      .join(''),
  );
}

export function asJson(value: unknown, indent = 2): string {
  return visible(JSON.stringify(value ?? null, undefined, indent));
}

/** A request to a model with its attachments' data cut short, since a page cannot lay out megabytes of it. */
export function withoutBase64(request: unknown): unknown {
  return JSON.parse(JSON.stringify(request), (key, value: unknown) =>
    typeof value === 'string' &&
    value.length > 1000 &&
    (key === 'data' || /^data:[^,]{1,64};base64,/.test(value)) &&
    !value.includes(' ')
      ? `${value.slice(0, 64)}… (${plural(value.length, 'character')})`
      : value,
  );
}

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function parseObject(text: string, what: string): JsonObject {
  let value: unknown;
  try {
    value = parseJson(text);
  } catch (cause) {
    throw new Error(`${what} must be valid JSON: ${String(cause)}`, { cause });
  }
  if (!isObject(value)) throw new Error(`${what} must be a JSON object.`);
  return value;
}

export function count(value: number): string {
  return value.toLocaleString('en', { maximumFractionDigits: 2 });
}

export function plural(value: number, noun: string): string {
  return `${count(value)} ${noun}${value === 1 ? '' : 's'}`;
}

export function usd(value: number | null): string {
  if (value === null) return 'Unknown';
  if (value > 0 && value < 0.0001) return '<$0.0001';
  return `$${value.toLocaleString('en', { minimumFractionDigits: 2, maximumFractionDigits: value < 1 ? 4 : 2 })}`;
}

const UNIT_NAMES = { s: 's', m: 'min', h: 'h' } as const;

export function duration(ms: number): string {
  if (Math.round(ms) < 1000) return `${Math.max(0, Math.round(ms))} ms`;
  const tenths = Math.round(ms / 100);
  if (tenths < 600) return `${tenths / 10} s`;
  return inTwoUnits(ms)
    .map(([amount, unit]) => (unit === 'd' ? plural(amount, 'day') : `${amount} ${UNIT_NAMES[unit]}`))
    .join(' ');
}

const AWAITED = {
  approval: 'for a person',
  halt: 'on a halt',
  event: 'for a signal',
  time: 'for a set time',
};

/** The words that follow "Waiting". */
export function awaited(waitingFor: WaitingFor | null, waits: readonly OpenWait[] = []): string {
  const signal = waitingFor === 'event' && waits.find(({ event }) => event)?.event;
  return signal ? `for ${visible(signal)}` : waitingFor ? AWAITED[waitingFor] : '';
}

const MOMENT = new Intl.DateTimeFormat(undefined, {
  month: 'short',
  day: 'numeric',
  hour: '2-digit',
  minute: '2-digit',
  hourCycle: 'h23',
});

export function moment(at: string): string {
  return MOMENT.format(new Date(at));
}

/** A name from code as a title: `orderId`, `order_id` and `order.id` as "Order id". */
export function titled(name: string): string {
  const spaced = name.replace(/(?<=\p{Ll})\p{Lu}(?=\p{Ll})/gu, (capital) => ` ${capital.toLowerCase()}`);
  return words(spaced.replace(/(?<=\p{L})[._-](?=\p{L})/gu, ' '));
}

/** `handed_off` as "Handed off". */
export function words(name: string): string {
  return name.charAt(0).toUpperCase() + name.slice(1).replaceAll('_', ' ');
}
