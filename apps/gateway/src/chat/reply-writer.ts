import {
  liveText,
  type Confirmation,
  type JsonObject,
  type ReplyOf,
  type ReplyPart,
  type Turn,
} from '@belay/contracts';
import { ANSWERED } from './ui-messages.ts';

/** One chunk of the AI SDK's UI message stream. */
export type Chunk = JsonObject & { readonly type: string };

/** What a page has of a reply already. It decides only what is not sent again. */
export interface Copy {
  /** Its texts, joined. */
  readonly text: string;
  readonly approvalIds: readonly string[];
}

export const NO_COPY: Copy = { text: '', approvalIds: [] };

/** The stream has no way to take text back, so a part that the model did not finish is marked. */
const DISCARDED = { providerMetadata: { belay: { discarded: true } } };

/** Gives the chunks that bring a page's copy of one reply up to the log, and on to the text that is being written. */
export class ReplyWriter {
  readonly #confirmations: Map<string, Confirmation['state'] | undefined>;
  readonly #finishedSteps = new Set<number>();
  /** The text of the page's copy that no step has been matched with yet. */
  #unmatched: string;
  #draft = { step: 0, text: '' };
  /** What the page has of the text of one step. With an `id`, the part is open. */
  #current: { step: number; sent: string; id?: string | undefined } | undefined;
  #lastStep: number | undefined;
  #parts = 0;
  #chunks: Chunk[] = [];

  constructor({ text, approvalIds }: Copy) {
    this.#unmatched = text;
    this.#confirmations = new Map(approvalIds.map((id) => [id, undefined]));
  }

  /** Takes a broadcast of live text. After a gap, the rest of the step comes from the log. */
  hear(data: unknown): void {
    const piece = liveText.safeParse(data).data;
    if (piece === undefined || piece.step < this.#draft.step) return;
    const { step, offset, text } = piece;
    if (offset === 0) this.#draft = { step, text };
    else if (step === this.#draft.step && offset === this.#draft.text.length) this.#draft.text += text;
  }

  next({ turn, liveStep }: Pick<ReplyOf<'read_turn'>, 'turn' | 'liveStep'>): Chunk[] {
    for (const part of turn.reply) this.#write(part);
    if (this.#current?.step !== liveStep) this.#close(DISCARDED);
    if (this.#draft.step === liveStep) this.#extend(liveStep, this.#draft.text.trimStart());
    return this.#chunks.splice(0);
  }

  finish({ status }: Turn): Chunk[] {
    this.#close(DISCARDED);
    const finishReason = status === 'confirming' ? 'tool-calls' : status === 'completed' ? 'stop' : 'other';
    return [...this.#chunks.splice(0), { type: 'finish', finishReason, messageMetadata: { status } }];
  }

  #write(part: ReplyPart): void {
    if (part.type === 'confirmation') return this.#ask(part);
    const { step, text } = part;
    if (this.#finishedSteps.has(step)) return;
    this.#finishedSteps.add(step);
    const { sent, id } = this.#turnTo(step);
    if (id === undefined && sent.startsWith(text)) this.#unmatched = sent.slice(text.length).trimStart();
    else if (sent.trimEnd() !== text) {
      if (!text.startsWith(sent)) this.#close(DISCARDED);
      this.#extend(step, text);
    }
    this.#close();
  }

  /** A new attempt at a step goes on in the same part for as long as it says the same. */
  #extend(step: number, text: string): void {
    const { sent } = this.#turnTo(step);
    if (sent.startsWith(text)) return;
    if (!text.startsWith(sent)) this.#close(DISCARDED);
    const current = this.#turnTo(step);
    if (current.id === undefined) {
      this.#startStep(step);
      current.id = `text-${++this.#parts}`;
      this.#chunks.push({ type: 'text-start', id: current.id });
    }
    this.#chunks.push({ type: 'text-delta', id: current.id, delta: text.slice(current.sent.length) });
    current.sent = text;
  }

  #turnTo(step: number): { step: number; sent: string; id?: string | undefined } {
    if (this.#current?.step === step) return this.#current;
    this.#close(DISCARDED);
    this.#current = { step, sent: this.#unmatched };
    if (this.#unmatched !== '') this.#lastStep = step;
    this.#unmatched = '';
    return this.#current;
  }

  #close(marks = {}): void {
    const id = this.#current?.id;
    if (id !== undefined) this.#chunks.push({ type: 'text-end', id, ...marks });
    this.#current = undefined;
  }

  #startStep(step: number): void {
    if (this.#lastStep !== step) this.#chunks.push({ type: 'start-step' });
    this.#lastStep = step;
  }

  #ask({ step, approvalId, tool: toolName, args: input, state }: Confirmation): void {
    const before = this.#confirmations.get(approvalId);
    if (before === state) return;
    const toolCallId = approvalId;
    if (this.#confirmations.has(approvalId)) this.#lastStep = Math.max(this.#lastStep ?? 0, step);
    else {
      this.#startStep(step);
      this.#chunks.push({
        type: 'tool-input-available',
        toolCallId,
        toolName,
        input,
        providerExecuted: true,
      });
    }
    // A page whose answer did not count is asked again, or it would go on sending that answer.
    if (state === 'asked' || !this.#confirmations.has(approvalId))
      this.#chunks.push({ type: 'tool-approval-request', toolCallId, approvalId });
    this.#confirmations.set(approvalId, state);
    if (state === 'asked') return;
    const { approved: _approved, state: shown, ...result } = ANSWERED[state];
    this.#chunks.push({ type: `tool-${shown}`, toolCallId, ...result });
  }
}
