import { messageOf, sealEvent, type SealEvent } from '@belay/contracts';
import { SEAL_STREAM, type SavedSeal } from '@belay/evidence';
import { lastEvent, type Log } from '@belay/journal';
import { Loop, type Platform } from '@belay/service';
import { News } from '@belay/store';
import type { Restores } from './restores.ts';

/** A note of the last seal, kept outside the store. */
export interface SavedSealFile {
  readSavedSeal(): SavedSeal | undefined;
  writeSavedSeal(savedSeal: SavedSeal): void;
}

const EVERY_MS = 1000;

/** Notes each seal for a ledger that makes none, so that it notices a restore without the key or the `relay` role. */
export class SavedSealKeeper {
  readonly #log: Log;
  readonly #platform: Platform;
  readonly #file: SavedSealFile;
  readonly #restores: Restores;
  readonly #loop: Loop;
  readonly #news: News;
  #problem = '';
  #noted: SealEvent | undefined;

  constructor(log: Log, platform: Platform, file: SavedSealFile, restores: Restores) {
    this.#log = log;
    this.#platform = platform;
    this.#file = file;
    this.#restores = restores;
    this.#loop = new Loop(platform.clock);
    this.#news = new News(log.store);
  }

  start(): void {
    const pass = (): Promise<number> => this.#pass();
    this.#loop.start(pass, { finish: pass });
  }

  /** Looks once more first. */
  stop(): Promise<void> {
    return this.#loop.stop();
  }

  async #pass(): Promise<number> {
    const problem = await this.#news.ifAny(() => this.#note()).then(() => '', messageOf);
    if (problem !== '' && problem !== this.#problem)
      this.#platform.logger.error({}, `The last seal cannot be noted: ${problem}`);
    this.#problem = problem;
    return EVERY_MS;
  }

  async #note(): Promise<void> {
    const last = await lastEvent(this.#log.store, sealEvent, { stream: SEAL_STREAM, known: this.#noted });
    if (last === undefined || last === this.#noted) return;
    // A new note would hide that the old one's seal is gone.
    if ((await this.#restores.check(this.#file.readSavedSeal())) !== undefined) return;
    this.#file.writeSavedSeal({ seq: last.seq, hash: last.hash, at: last.at });
    this.#noted = last;
  }
}
