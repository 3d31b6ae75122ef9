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
import { CallDrafts } from './calls.ts';
import { ReasoningDraft, textOf } from './echo.ts';
import { usageIn, wirePayload, type WireChoice, type WireMessage } from './wire.ts';

// The set of finish reasons is open. One that matches none of these is taken as complete.
const OUT_OF_TOKENS = /length|max_tokens|context_window/i;
const FILTERED = /content_filter|refusal|safety|sensitive|recitation/i;
const GAVE_UP = /error|abort|insufficient_system_resource|malformed/i;

const NOT_A_COMPLETION = 'answered with something that is not a chat completion';

/** Assembles a Chat Completions reply. A whole completion is read as a stream of one chunk. */
export class ChatReader implements ReplyReader {
  done = false;
  usage: ReportedUsage | null = null;

  readonly #names: ToolNames;
  readonly #onText: (text: string) => void;
  readonly #splitter = new PayloadSplitter();
  readonly #kept = new Allowance();
  readonly #calls = new CallDrafts((value) => this.#kept.keep(value));
  readonly #reasoning = new ReasoningDraft((value) => this.#kept.keep(value));
  #text = '';
  #finishReason = '';
  #sawMessage = false;
  #refused = false;
  #isGroq = false;

  constructor(names: ToolNames, onText: (text: string) => void) {
    this.#names = names;
    this.#onText = onText;
  }

  get finished(): boolean {
    return this.#finishReason !== '';
  }

  get outputBytes(): number {
    return this.#kept.bytes;
  }

  push(bytes: Uint8Array): void {
    for (const payload of this.#splitter.push(bytes)) this.#read(payload, false);
  }

  end(): ModelReply {
    for (const payload of this.#splitter.end()) this.#read(payload, true);
    if (GAVE_UP.test(this.#finishReason)) throw transient('gave up on its reply', this.#finishReason);
    if (!this.#sawMessage && !this.finished) throw transient(NOT_A_COMPLETION, this.#splitter.opening);
    if (!this.#splitter.isJson && !this.done && !this.finished) throw transient(CUT_SHORT);

    const { thinking } = this.#reasoning;
    const calls = this.#calls.finish(this.#names);
    // Chat templates use reasoning only between the calls of a turn, and Groq refuses it for some models.
    const echo = this.#reasoning.echo(calls.length > 0 && !this.#isGroq);
    // Only now: a stream may split a surrogate pair between two chunks.
    return wellFormed({
      text: this.#text,
      ...(thinking !== '' && { thinking }),
      calls,
      finish: this.#finish(),
      ...(Object.keys(echo).length > 0 && { echo }),
    });
  }

  #finish(): Finish {
    if (OUT_OF_TOKENS.test(this.#finishReason)) return 'length';
    return this.#refused || FILTERED.test(this.#finishReason) ? 'filtered' : 'complete';
  }

  #read({ data, event }: Payload, last: boolean): void {
    if (this.done) return;
    if (data === '[DONE]') {
      this.done = true;
      return;
    }
    const value = jsonIn(data, parseJson);
    if (event === 'error') throw new ProblemError(classifyReportedError(value, data));
    if (value === undefined) {
      if (!last) throw transient('sent an event that is not JSON', data);
      // A cut after the finish reason loses at most the usage.
      if (this.finished) return;
      throw transient(CUT_SHORT);
    }
    const parsed = compiled(wirePayload).safeParse(value);
    if (!parsed.success) {
      throw transient(NOT_A_COMPLETION, Array.isArray(value) ? data : describeIssues(parsed.error));
    }
    this.#isGroq ||= Boolean(parsed.data.x_groq);
    // Each report is a running total, so a later one replaces an earlier one.
    const usage = usageIn(parsed.data);
    if (usage && (usage.totalTokens > 0 || !this.usage)) this.usage = { ...this.usage, ...usage };

    const choice = parsed.data.choices?.find(({ index }) => !index);
    const error = parsed.data.error || choice?.error || (parsed.data.object === 'error' && value);
    if (error) throw new ProblemError(classifyReportedError(error, data));
    if (choice) this.#readChoice(choice);
  }

  #readChoice({ message, delta, finish_reason: reason }: WireChoice): void {
    if (reason) this.#finishReason = reason;
    // Some streams carry the message so far beside each delta, or repeat all of it at the end.
    const isRepeat = !this.#splitter.isJson && (Boolean(delta) || this.#kept.bytes > 0);
    if (message && !isRepeat) this.#readMessage(message, true);
    else if (delta) this.#readMessage(delta, false);
  }

  #readMessage(message: WireMessage, whole: boolean): void {
    this.#sawMessage = true;
    this.#refused ||= Boolean(message.refusal);
    this.#reasoning.add(message, whole);
    for (const call of message.tool_calls ?? []) {
      if (whole) this.#calls.addWhole(call);
      else this.#calls.addPiece(call);
    }
    const text = visibleText(message);
    if (text === '') return;
    this.#kept.keep(text);
    this.#text += text;
    this.#onText(text);
  }
}

function visibleText({ content, refusal }: WireMessage): string {
  const text = Array.isArray(content)
    ? content.map((part) => (part.type === 'text' ? textOf(part.text) : '')).join('')
    : (content ?? '');
  return text + (refusal ?? '');
}
