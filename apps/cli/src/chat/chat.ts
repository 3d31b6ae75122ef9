import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ApprovalDecision, Confirmation, JsonObject, Turn } from '@belay/contracts';
import { BelayError, type BelayClient } from '@belay/sdk';
import { printNote } from '../terminal/output.ts';
import { safeJson, safeLine } from '../terminal/safe-text.ts';
import { paint } from '../terminal/style.ts';
import { hintsFor } from '../watch/watch-run.ts';
import { Keyboard } from './keyboard.ts';
import { liveReplies } from './live-replies.ts';
import { Transcript, YOU } from './transcript.ts';

const POLL_MS = 1000;
/** About half a minute: enough for a server to restart. */
const MOST_FAILURES = 30;

export interface ChatOptions {
  readonly definition: string;
  readonly thread: string;
  readonly input: JsonObject | undefined;
  /** A session's, for streamed text. Without one, each text is shown once it is whole. */
  readonly token: string | undefined;
  readonly interactive: boolean;
  /** Prints each turn as a line of JSON, whenever it has changed and come to rest. */
  readonly json: boolean;
  readonly interrupted: AbortSignal;
}

/** One conversation on standard input and output. What it shows comes from the log, whoever wrote to the thread. */
export class Chat {
  readonly #keyboard: Keyboard;
  readonly #transcript: Transcript;
  readonly #leaving = new AbortController();
  readonly #signal: AbortSignal;
  #turns: readonly Turn[] = [];
  /** By run, the latest turns as they last came to rest. */
  #rested = new Map<string, string>();
  /** The turn of the last message or answer from here. */
  #own: string | undefined;
  /** Gives that turn. It is set from the moment a line is taken until `#turns` shows what the line did. */
  #sending: Promise<string | undefined> | undefined;
  #isStopping = false;

  constructor(
    private readonly client: BelayClient,
    private readonly options: ChatOptions,
  ) {
    this.#signal = AbortSignal.any([options.interrupted, this.#leaving.signal]);
    this.#keyboard = new Keyboard(options.interactive, () => this.#onCtrlC());
    this.#transcript = new Transcript(options.definition, (text) => {
      this.#keyboard.hidePrompt();
      if (!options.json) process.stdout.write(text);
    });
  }

  /** Lasts until the input ends. True unless a message from here was left without its answer. */
  async hold(): Promise<boolean> {
    let allAnswered = true;
    try {
      await this.#catchUp();
      while (!this.#signal.aborted) {
        const wasAhead = this.#keyboard.isAhead;
        const asked = this.#asked();
        const line = await this.#keyboard.read(promptFor(asked), POLL_MS);
        if (line === null || this.#signal.aborted) break;
        // What was typed before a question appeared is no answer to it.
        if (line?.trim()) {
          this.#isStopping = false;
          this.#sending = this.#take(
            line,
            wasAhead,
            wasAhead && this.options.interactive ? undefined : asked,
          );
          await this.#sending;
        }
        await this.#catchUp();
        allAnswered &&= !['failed', 'stopped', 'cancelled'].includes(this.#ownTurn()?.status ?? '');
      }
      const left = this.#ownTurn();
      if (left && isMoving(left) && this.#signal.aborted) await this.#stop(left.runId);
      return allAnswered && left?.endedAt !== null;
    } finally {
      this.#transcript.endLine();
      this.#keyboard.close();
    }
  }

  /** A line that answers no question is a message, which withdraws the question. Gives its turn, unless it is refused. */
  async #take(line: string, wasAhead: boolean, asked: Asked | undefined): Promise<string | undefined> {
    const { definition, thread, input, interactive } = this.options;
    const decision = decisionIn(line);
    try {
      if (asked && decision) {
        this.#own = asked.runId;
        await this.client.decide(asked.approvalId, decision);
        return asked.runId;
      }
      const intent = { definition, thread, input, intent: line, id: randomUUID() };
      this.#own = (await patiently(() => this.client.submit(intent), this.#signal)).runId;
      if (interactive && !wasAhead) this.#transcript.skipMessage(this.#own);
      return this.#own;
    } catch (error) {
      if (!interactive || !(error instanceof BelayError)) throw error;
      this.#note(safeLine(error.message));
      return undefined;
    }
  }

  /** Shows what is new, until every turn has ended or waits for someone. */
  async #catchUp(): Promise<void> {
    await this.#refresh();
    for (let rounds = 0; this.#isMoving() && !this.#signal.aborted; rounds++) {
      if (rounds > 1) await sleep(POLL_MS);
      // Streamed text is a courtesy: the log has all of it, and reading that reports a failure.
      await this.#stream().catch(() => undefined);
      await this.#refresh();
    }
    this.#transcript.endLine();
    await this.#reportRested();
  }

  async #stream(): Promise<void> {
    if (this.options.token === undefined) return;
    for await (const live of liveReplies(this.client.url, this.options.token, this.#signal)) {
      if (live.type === 'change') await this.#refresh();
      else this.#transcript.text(live.runId, live.index, live.soFar);
    }
  }

  async #refresh(): Promise<void> {
    const { definition, thread } = this.options;
    try {
      const read = (): Promise<{ turns: Turn[] }> =>
        this.client.readThread(definition, thread, { order: 'newest' });
      this.#turns = (await patiently(read, this.#signal)).turns;
    } catch (error) {
      // A thread begins with its first message.
      if (!(error instanceof BelayError && error.status === 404) || this.#own) throw error;
    }
    this.#sending = undefined;
    this.#transcript.show(this.#turns);
  }

  /** Says what the customer's view leaves out: why a turn gave no answer, and how staff decide on its calls. */
  async #reportRested(): Promise<void> {
    const before = this.#rested;
    const resting = this.#turns.filter((turn) => !isMoving(turn));
    this.#rested = new Map(resting.map((turn) => [turn.runId, safeJson(turn)]));
    for (const turn of resting) {
      const { runId, status } = turn;
      if (before.get(runId) === this.#rested.get(runId)) continue;
      if (this.options.json) process.stdout.write(`${safeJson(turn)}\n`);
      if (status === 'confirming' || (runId !== this.#own && status !== 'waiting')) continue;
      const run = await patiently(() => this.client.readRun(runId), this.#signal);
      if (run.outcome && (status === 'failed' || status === 'stopped')) this.#note(safeLine(run.outcome));
      for (const hint of hintsFor(run)) this.#note(hint);
    }
  }

  /** A confirmation holds up no message, since the message withdraws it. */
  #isMoving(): boolean {
    const [first, ...later] = this.#turns.filter(({ endedAt }) => endedAt === null);
    if (first?.status === 'confirming') return later.some(({ message }) => message !== null);
    return first !== undefined && isMoving(first);
  }

  #asked(): Asked | undefined {
    return this.#turns.flatMap(({ runId, reply }) =>
      reply.flatMap((part) =>
        part.type === 'confirmation' && part.state === 'asked' ? [{ ...part, runId }] : [],
      ),
    )[0];
  }

  #ownTurn(): Turn | undefined {
    return this.#turns.find(({ runId }) => runId === this.#own);
  }

  /** Stops the answer that is on its way. With none, or pressed again, it leaves. */
  #onCtrlC(): void {
    const turn = this.#ownTurn();
    const answering = this.#sending ?? (turn && isMoving(turn) ? Promise.resolve(turn.runId) : undefined);
    if (answering === undefined || this.#isStopping) {
      this.#leaving.abort();
      return this.#keyboard.close();
    }
    this.#isStopping = true;
    // The next read reports a failure.
    answering.then((runId) => (runId === undefined ? undefined : this.#stop(runId))).catch(() => undefined);
  }

  /** The turn may have ended meanwhile. Its answer then stands, and so must the pending calls that it tells of. */
  async #stop(runId: string): Promise<void> {
    await this.client.cancelRun(runId, undefined, { unlessEnded: true });
  }

  #note(text: string): void {
    this.#keyboard.hidePrompt();
    printNote(text);
  }
}

type Asked = Confirmation & { readonly runId: string };

/** It names the call, since several may be open at once. */
function promptFor(asked: Asked | undefined): string {
  if (asked === undefined) return paint('bold', YOU);
  return `Confirm ${safeLine(asked.tool)} ${safeJson(asked.args)}? [y]es, [n]o, or a message: `;
}

function isMoving({ status }: Turn): boolean {
  return status === 'queued' || status === 'running';
}

/** "yes but only 10" is not a yes. */
function decisionIn(line: string): ApprovalDecision | undefined {
  if (/^y(es)?$/i.test(line.trim())) return { decision: 'approve' };
  return /^no?$/i.test(line.trim()) ? { decision: 'reject' } : undefined;
}

/** Waits out a server's restart. */
async function patiently<Result>(ask: () => Promise<Result>, signal: AbortSignal): Promise<Result> {
  for (let failures = 1; ; failures++) {
    try {
      return await ask();
    } catch (error) {
      const mayPass = error instanceof BelayError && error.transient;
      if (!mayPass || failures >= MOST_FAILURES || signal.aborted) throw error;
    }
    await sleep(POLL_MS);
  }
}
