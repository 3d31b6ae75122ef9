import {
  head,
  json as jsonValue,
  jsonObject,
  LIMITS,
  sha256,
  tail,
  wellFormed,
  TOO_LARGE,
  type ContentRef,
  type Envelope,
  type EventBody,
  type Json,
  type JsonObject,
} from '@belay/contracts';

/** One large value as JSON text. */
export interface Content extends ContentRef {
  readonly json: string;
}

/** Turns a hash in hex into another, with a secret that the store does not hold. */
export type Salter = (hash: string) => string;

const SALT_DIGITS = 32;
const EXCERPT_NOTICE = '[Excerpt: this was truncated, and its middle is left out.';
const EXCERPT_HEAD = 12_000;
const EXCERPT_TAIL = 4000;
/** Moving out a field of this size, such as an id, would make no room. */
const SMALL_FIELD_BYTES = 512;
const READABLE_BYTES = LIMITS.eventBytes - 4096;

/**
 * A content's hash outlasts an erasure, as a sealed name, so it must not follow from the value alone. The salt is written
 * as spaces and tabs after the JSON text. So it is deleted with the value, and no reader needs the secret.
 */
export function contentOf(json: string, salter?: Salter): Content {
  const salt = salter?.(sha256(json)).slice(0, SALT_DIGITS) ?? '';
  const bits = salt.replace(/./g, (digit) => Number.parseInt(digit, 16).toString(2).padStart(4, '0'));
  const salted = json + bits.replaceAll('0', ' ').replaceAll('1', '\t');
  return { hash: sha256(salted), bytes: Buffer.byteLength(json), json: salted };
}

/** Moves an event's largest fields out until it fits. Each leaves behind a value of its own type. */
export function spill(
  whole: object,
  maxBytes: number,
  salter?: Salter,
): { event: JsonObject; contents: Content[] } {
  const event = { ...wellFormed(jsonObject.parse(whole)) };
  const fields = Object.entries(event)
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => {
      const json = JSON.stringify(value);
      const bytes = Buffer.byteLength(json);
      // A decision has gone on with such a result whole, so what stands beside it must make the room.
      const goesLast = staysExcerpt(event['type'], name) && bytes <= READABLE_BYTES;
      const rank = goesLast ? Math.min(bytes, SMALL_FIELD_BYTES) : bytes;
      // An export and its verification find attachments by the stored event alone.
      return { name, value, json, bytes, rank: name === 'attachments' ? 0 : rank };
    })
    .toSorted((a, b) => b.rank - a.rank);
  const refs: Record<string, ContentRef> = {};
  const contents: Content[] = [];
  // Added up, since a result may be too large to write out again and again. A name has quotes, a colon and a comma.
  let size = fields.reduce((sum, { name, bytes }) => sum + name.length + 4 + bytes, 1);
  for (const { name, value, json, bytes } of fields) {
    if (size <= maxBytes) break;
    const content = contentOf(json, salter);
    // An excerpt beside a result that nearly fills its event would not fit either.
    const isBeside = event['type'] === 'tool_result' && (name === 'shown' || name === 'text');
    if (staysExcerpt(event['type'], name)) event[name] = excerpt(typeof value === 'string' ? value : json);
    else event[name] = isBeside ? '' : placeholder(value);
    size += Buffer.byteLength(JSON.stringify(event[name])) - bytes;
    refs[name] = { hash: content.hash, bytes };
    contents.push(content);
  }
  // A copy, because an excerpt would keep the whole text that it was cut from in memory.
  return { event: structuredClone(contents.length > 0 ? { ...event, refs } : event), contents };
}

/** The references that must be read back before `event` is folded. */
export function refsToRestore(event: EventBody & Envelope): [field: string, ref: ContentRef][] {
  return Object.entries(event.refs ?? {}).filter(([field]) => !staysExcerpt(event.type, field));
}

/** `event` with its large fields whole again. It no longer matches its hash. */
export async function restore<Event extends EventBody & Envelope>(
  event: Event,
  readContent: (hash: string) => Promise<string>,
): Promise<Event> {
  const whole = { ...event };
  for (const [field, { hash }] of refsToRestore(event)) {
    Object.assign(whole, { [field]: jsonValue.parse(JSON.parse(await readContent(hash))) });
  }
  return whole;
}

/** No model could read a result this large, so the run goes on with the excerpt. */
function staysExcerpt(type: Json | undefined, field: string): boolean {
  return type === 'tool_result' && field === 'result';
}

/**
 * A result as the run goes on with it, and as the model reads it unless its event has `shown`. The limit is a little
 * under the size at which a result spills, so a decision sees the same excerpt that a fold of the stored event will.
 */
export function readable(result: Json): { result: Json; text: string } {
  const json = JSON.stringify(result);
  const text = typeof result === 'string' ? result : json;
  if (fitsIn(json, READABLE_BYTES)) return { result, text };
  const shortened = excerpt(text);
  return { result: shortened, text: shortened };
}

/** Whether a result, as the run goes on with it, only stands for what the tool gave. */
export function isPartial(result: Json): boolean {
  return typeof result === 'string' && (result === TOO_LARGE || result.startsWith(EXCERPT_NOTICE));
}

/** No unit of a string takes more than three bytes, so most texts need no counting. */
export function fitsIn(text: string, bytes: number): boolean {
  return text.length * 3 <= bytes || Buffer.byteLength(text) <= bytes;
}

function placeholder(value: Json): Json {
  if (typeof value === 'string') return excerpt(value);
  return Array.isArray(value) ? [] : {};
}

/** The two ends of `text`, whose lengths are in UTF-16 units, under a notice. */
export function excerpt(text: string, headLength = EXCERPT_HEAD, tailLength = EXCERPT_TAIL): string {
  const notice = `${EXCERPT_NOTICE} The whole is ${Buffer.byteLength(text)} bytes.]`;
  return `${notice}\n${head(text, headLength)}\n[…]\n${tail(text, tailLength)}`;
}
