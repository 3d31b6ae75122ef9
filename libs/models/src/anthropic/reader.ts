import {
  compiled,
  describeIssues,
  jsonIn,
  parseJson,
  wellFormed,
  type Finish,
  type ModelReply,
} from '@belay/contracts';
import { classifyReportedError } from '../classify.ts';
import type { ReplyReader, ReportedUsage } from '../format.ts';
import { PayloadSplitter, type Payload } from '../payloads.ts';
import { ProblemError } from '../problem.ts';
import { Allowance, CUT_SHORT, transient } from '../reading.ts';
import type { ToolNames } from '../tool-names.ts';
import { BlockDrafts } from './blocks.ts';
import { usageIn, wirePayload, type WireMessage, type WirePayload, type WireUsage } from './wire.ts';

const NOT_A_MESSAGE = "answered with something that is not a message of Anthropic's API";

// The set of stop reasons is open. One that is in neither of these is taken as complete.
const FINISHES = new Map<string, Finish>([
  ['max_tokens', 'length'],
  ['model_context_window_exceeded', 'length'],
  ['refusal', 'filtered'],
]);
const GAVE_UP = new Set(['pause_turn', 'schema_enforcement_failed']);

/** Assembles a reply of the Messages API, streamed or whole. */
export class AnthropicReader implements ReplyReader {
  done = false;

  readonly #names: ToolNames;
  readonly #splitter = new PayloadSplitter();
  readonly #kept = new Allowance();
  readonly #blocks: BlockDrafts;
  #usage: WireUsage = {};
  #stopReason = '';
  #sawMessage = false;

  constructor(names: ToolNames, onText: (text: string) => void) {
    this.#names = names;
    this.#blocks = new BlockDrafts((value) => this.#kept.keep(value), onText);
  }

  get finished(): boolean {
    return this.#stopReason !== '';
  }

  get usage(): ReportedUsage | null {
    return usageIn(this.#usage);
  }

  get outputBytes(): number {
    return this.#kept.bytes;
  }

  push(bytes: Uint8Array): void {
    for (const payload of this.#splitter.push(bytes)) this.#read(payload, false);
  }

  end(): ModelReply {
    for (const payload of this.#splitter.end()) this.#read(payload, true);
    if (!this.#sawMessage) throw transient(NOT_A_MESSAGE, this.#splitter.opening);
    if (GAVE_UP.has(this.#stopReason)) throw transient('gave up on its reply', this.#stopReason);
    if (!this.#splitter.isJson && !this.done && !this.finished) throw transient(CUT_SHORT);
    const finish = FINISHES.get(this.#stopReason) ?? 'complete';
    return wellFormed({ ...this.#blocks.finish(this.#names), finish });
  }

  #read({ data, event }: Payload, last: boolean): void {
    if (this.done || data === '[DONE]') return;
    const value = jsonIn(data, parseJson);
    if (event === 'error') throw new ProblemError(classifyReportedError(value, data));
    if (value === undefined) {
      if (last && this.finished) return;
      throw last ? transient(CUT_SHORT) : transient('sent an event that is not JSON', data);
    }
    const { data: payload, error } = compiled(wirePayload).safeParse(value);
    if (error) throw transient(NOT_A_MESSAGE, describeIssues(error));
    if (payload.error) throw new ProblemError(classifyReportedError(value, data));
    if (!this.#splitter.isJson) this.#readEvent(payload.type ?? event, payload);
    else if (payload.content) this.#readMessage(payload);
  }

  #readEvent(type: string, { message, index, content_block: block, delta, usage }: WirePayload): void {
    if (type === 'message_start') this.#readMessage(message ?? {});
    else if (type === 'content_block_start' && block) this.#blocks.start(index, block);
    else if (type === 'content_block_delta' && delta) this.#blocks.extend(index, delta);
    else if (type === 'message_delta') this.#readMessage({ stop_reason: delta?.stop_reason, usage });
    else if (type === 'message_stop') this.done = true;
  }

  #readMessage({ content, stop_reason: reason, usage = {} }: WireMessage): void {
    this.#sawMessage = true;
    // Each count is a running total, and the last event may leave some out.
    const counted = Object.entries(usage).filter(([, value]) => value !== undefined);
    this.#usage = { ...this.#usage, ...Object.fromEntries(counted) };
    if (reason) this.#stopReason = reason;
    for (const [index, block] of (content ?? []).entries()) this.#blocks.start(index, block);
  }
}
