import { messageOf, sealEvent, type SealedHead, type SealEvent, type SealEventBody } from '@belay/contracts';
import { EMPTY_HEAD, chain } from '@belay/core';
import { hasValidSignature, isSealable, SEAL_STREAM, signSeal, type Keyring } from '@belay/evidence';
import { appendChained, lastEvent, type Log } from '@belay/journal';
import { Loop, sleep, type Platform } from '@belay/service';
import { News, UnknownPositionError } from '@belay/store';
import type { Restores } from './restores.ts';
import type { SavedSealFile } from './saved-seal-keeper.ts';

/** What a ledger keeps outside its store. */
export interface Signing extends SavedSealFile {
  readonly everyMs: number;
  /** Read anew for each seal, so that a rotation needs no restart. */
  keyring(): Keyring;
}

type Reach = SealEventBody['reach'];

const START: Reach = { position: null, hash: null, events: 0 };
/** With the longest stream names, this many heads still fit one event. */
const HEADS_PER_SEAL = 900;
const PAGE = 500;
const MOST_CONFLICTS = 16;

/** Signs the heads of the streams that have grown. Any ledger may do so, and a conflict means that another just has. */
export class Sealer {
  readonly #log: Log;
  readonly #platform: Platform;
  readonly #signing: Signing;
  readonly #storeId: string;
  readonly #restores: Restores;
  readonly #loop: Loop;
  readonly #news: News;
  #problem = '';
  #busy: Promise<unknown> = Promise.resolve();
  #last: SealEvent | undefined;

  constructor(log: Log, platform: Platform, signing: Signing, storeId: string, restores: Restores) {
    this.#log = log;
    this.#platform = platform;
    this.#signing = signing;
    this.#storeId = storeId;
    this.#restores = restores;
    this.#loop = new Loop(platform.clock);
    this.#news = new News(log.store);
  }

  start(): void {
    const pass = (): Promise<number> => this.#pass();
    this.#loop.start(pass, { delayMs: this.#signing.everyMs, finish: pass });
  }

  /** Seals once more, so that a ledger that stops in order leaves nothing unsigned. */
  stop(): Promise<void> {
    return this.#loop.stop();
  }

  keyring(): Keyring {
    return this.#signing.keyring();
  }

  /** Resolves once all that was stored before the call is sealed. */
  sealAll(): Promise<void> {
    return this.#inTurn(async () => {
      for (let conflicts = 0, atEnd = false; !atEnd && conflicts < MOST_CONFLICTS;) {
        const last = await this.#lastSeal();
        const grown = await this.#grownSince(last?.reach ?? START);
        if (grown.heads.length > 0 && !(await this.#append(last, grown.heads, grown.reach))) conflicts++;
        else atEnd = grown.atEnd;
      }
    });
  }

  /** A seal of one stream alone, which can be handed out without naming any other. */
  sealAlone(head: SealedHead): Promise<SealEvent> {
    return this.#inTurn(async () => {
      for (let conflicts = 0; conflicts < MOST_CONFLICTS; conflicts++) {
        const last = await this.#lastSeal();
        const made = await this.#append(last, [head], last?.reach ?? START);
        if (made) return made;
      }
      throw new Error('Other ledgers kept sealing first.');
    });
  }

  async #pass(): Promise<number> {
    const problem = await this.#news.ifAny(() => this.sealAll()).then(() => '', messageOf);
    if (problem !== '' && problem !== this.#problem)
      this.#platform.logger.error({}, `The log is not being sealed: ${problem}`);
    this.#problem = problem;
    return this.#signing.everyMs;
  }

  #inTurn<T>(job: () => Promise<T>): Promise<T> {
    const turn = this.#busy.then(job);
    this.#busy = turn.catch(() => {});
    return turn;
  }

  /** A new seal vouches for the one before it, so it must not follow a forged one, or hide that one is gone. */
  async #lastSeal(): Promise<SealEvent | undefined> {
    const { store } = this.#log;
    const last = await lastEvent(store, sealEvent, { stream: SEAL_STREAM, known: this.#last });
    if (last !== undefined && last === this.#last) return last;
    const loss = await this.#restores.check(this.#signing.readSavedSeal());
    if (loss !== undefined) throw new Error(loss);
    if (last && !hasValidSignature(last))
      throw new Error(`The signature of seal ${last.seq} does not match.`);
    return (this.#last = last);
  }

  async #grownSince(from: Reach): Promise<{ heads: SealedHead[]; reach: Reach; atEnd: boolean }> {
    const heads = new Map<string, SealedHead>();
    let { position, hash, events } = from;
    let atEnd = false;
    try {
      while (!atEnd && heads.size < HEADS_PER_SEAL) {
        const limit = Math.min(PAGE, HEADS_PER_SEAL - heads.size);
        const page = await this.#log.store.readAll({ after: position ?? undefined, limit, headsOnly: true });
        for (const { stream, revision, json, skipped = 0 } of page.records.filter((it) =>
          isSealable(it.stream),
        )) {
          // Every stored event ends with its hash, so none needs parsing.
          hash = json.slice(-66, -2);
          heads.set(stream, [stream, revision, hash]);
          events += 1 + skipped;
        }
        [position, atEnd] = [page.position ?? null, page.atEnd];
        if (!atEnd) await sleep(this.#platform.clock, 0);
      }
    } catch (error) {
      // A copy of the store has other positions. Sealing everything again costs time, and loses nothing.
      if (error instanceof UnknownPositionError && from !== START) return this.#grownSince(START);
      throw error;
    }
    return { heads: [...heads.values()], reach: { position, hash, events }, atEnd };
  }

  async #append(
    last: SealEvent | undefined,
    heads: SealedHead[],
    reach: Reach,
  ): Promise<SealEvent | undefined> {
    const at = new Date(this.#log.clock.now()).toISOString();
    const body = signSeal({ storeId: this.#storeId, heads, reach }, last, at, this.keyring());
    const made = chain(body, { stream: SEAL_STREAM } as const, last ?? EMPTY_HEAD, at);
    if ((await appendChained(this.#log.store, SEAL_STREAM, last?.seq ?? -1, [made])) === 'conflict')
      return undefined;
    this.#last = made.event;
    this.#signing.writeSavedSeal({ seq: made.event.seq, hash: made.event.hash, at });
    return made.event;
  }
}
