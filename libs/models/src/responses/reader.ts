import type { z } from 'zod';
import {
  compiled,
  describeIssues,
  jsonIn,
  parseJson,
  wellFormed,
  type Finish,
  type JsonObject,
  type ModelReply,
} from '@belay/contracts';
import { classifyReportedError } from '../classify.ts';
import type { ReplyReader, ReportedUsage } from '../format.ts';
import { PayloadSplitter, type Payload } from '../payloads.ts';
import { ProblemError } from '../problem.ts';
import { Allowance, CUT_SHORT, transient } from '../reading.ts';
import type { ToolNames } from '../tool-names.ts';
import { replyOf, type OutputItem } from './output.ts';
import { usageIn, wireEvent, wireItem, wireResponse, type WireResponse } from './wire.ts';

const NOT_A_RESPONSE = 'answered with something that is not a response of the Responses API';
const VISIBLE = new Set(['response.output_text.delta', 'response.refusal.delta']);
const LAST_EVENT = /^response\.(completed|incomplete|failed)$/;
const KNOWN_ITEMS = new Set<unknown>(['message', 'function_call', 'reasoning']);

/** Assembles a Responses reply. Deltas are only shown: the reply is made of whole items. */
export class ResponsesReader implements ReplyReader {
  usage: ReportedUsage | null = null;

  readonly #names: ToolNames;
  readonly #onText: (text: string) => void;
  readonly #splitter = new PayloadSplitter();
  readonly #shown = new Allowance();
  readonly #kept = new Allowance();
  /** For servers whose last event does not repeat the output. */
  readonly #streamed = new Map<number, JsonObject>();
  /** Bytes of every kind of delta, or of the whole output. */
  #written = 0;
  #sawEvent = false;
  #response: WireResponse | undefined;

  constructor(names: ToolNames, onText: (text: string) => void) {
    this.#names = names;
    this.#onText = onText;
  }

  get done(): boolean {
    return this.#response !== undefined;
  }

  get finished(): boolean {
    return this.done;
  }

  get outputBytes(): number {
    return Math.max(this.#written, this.#kept.bytes);
  }

  push(bytes: Uint8Array): void {
    for (const payload of this.#splitter.push(bytes)) this.#read(payload, false);
  }

  end(): ModelReply {
    for (const payload of this.#splitter.end()) this.#read(payload, true);
    if (this.#response === undefined) {
      throw this.#sawEvent ? transient(CUT_SHORT) : transient(NOT_A_RESPONSE, this.#splitter.opening);
    }
    const streamed = [...this.#streamed].toSorted(([a], [b]) => a - b).map(([, item]) => item);
    const output = this.#response.output?.length ? this.#response.output : streamed;
    const allowance = new Allowance();
    const items = output
      .filter(({ type }) => KNOWN_ITEMS.has(type))
      .map((raw): OutputItem => {
        allowance.keep(raw);
        return { ...parse(wireItem, raw), raw };
      });
    this.#written = Math.max(this.#written, allowance.bytes);
    const reply = wellFormed(replyOf(items, finishOf(this.#response), this.#names));
    if (this.#shown.bytes === 0 && reply.text !== '') this.#onText(reply.text);
    return reply;
  }

  #read({ data, event }: Payload, last: boolean): void {
    if (this.done || data === '[DONE]') return;
    const value = jsonIn(data, parseJson);
    if (event === 'error') throw new ProblemError(classifyReportedError(value, data));
    if (value === undefined)
      throw last ? transient(CUT_SHORT) : transient('sent an event that is not JSON', data);
    if (this.#splitter.isJson) return this.#close(parse(wireResponse, value), data);

    const { type: named, delta, item, output_index: index, response, error } = parse(wireEvent, value);
    const type = named ?? event;
    if (type === 'error' || error) throw new ProblemError(classifyReportedError(value, data));
    this.#sawEvent ||= type.startsWith('response.');
    this.#written += Buffer.byteLength(delta ?? '');
    const status = LAST_EVENT.exec(type)?.[1];
    if (status !== undefined && response)
      this.#close({ ...response, status: response.status ?? status }, data);
    else if (type === 'response.output_item.done' && item) {
      this.#kept.keep(item);
      this.#streamed.set(index ?? this.#streamed.size, item);
    } else if (VISIBLE.has(type) && delta) {
      this.#shown.keep(delta);
      this.#onText(delta);
    }
  }

  #close(response: WireResponse, source: string): void {
    const { status, error, output } = response;
    this.usage = usageIn(response);
    if (error) throw new ProblemError(classifyReportedError(error, source));
    if (!status && !output) throw transient(NOT_A_RESPONSE, source);
    if (status && status !== 'completed' && status !== 'incomplete')
      throw transient('gave up on its reply', status);
    this.#response = response;
  }
}

function parse<Value>(schema: z.ZodType<Value>, value: unknown): Value {
  const parsed = compiled(schema).safeParse(value);
  if (parsed.success) return parsed.data;
  throw transient(NOT_A_RESPONSE, describeIssues(parsed.error));
}

/** The set of reasons is open, and whatever the reason, an incomplete reply is not all there was to say. */
function finishOf({ status, incomplete_details: details }: WireResponse): Finish {
  if (status !== 'incomplete') return 'complete';
  return details?.reason === 'content_filter' ? 'filtered' : 'length';
}
