import { messageOf, refuse, RefusedError, sealEvent, type RequestOf, type SealEvent } from '@belay/contracts';
import { EMPTY_HEAD, runStream, type Head } from '@belay/core';
import { brokenLink, hasValidSignature, isLink, parseObject, SEAL_STREAM } from '@belay/evidence';
import { READ_PAGE, readEvents, type Log } from '@belay/journal';
import { StoreUnavailableError } from '@belay/store';
import type { Lookups } from '../projections/lookups.ts';
import type { Sealer } from './sealer.ts';
import type { Runs } from '../runs/runs.ts';

interface Dependencies {
  readonly lookups: Lookups;
  readonly runs: Runs;
}

export class SealApi {
  readonly #log: Log;
  readonly #deps: Dependencies;
  readonly #sealer: Sealer | undefined;

  constructor(log: Log, deps: Dependencies, sealer: Sealer | undefined) {
    this.#log = log;
    this.#deps = deps;
    this.#sealer = sealer;
  }

  /** The seal that ends an export. It is made only for events that the regular seals already vouch for. */
  async sealRun({ runId, within }: RequestOf<'seal_run'>): Promise<SealEvent> {
    const sealer = this.#sealer;
    await this.#deps.runs.load(runId, within);
    if (sealer === undefined) throw cannotExport(runId, 'this ledger has no signing key');
    const stream = runStream(runId);
    const refused = (error: unknown): never => {
      if (error instanceof StoreUnavailableError)
        throw new RefusedError(refuse('unavailable', error.message));
      throw error instanceof RefusedError ? error : cannotExport(runId, messageOf(error));
    };
    await sealer.sealAll().catch(refused);
    const seals = await this.#sealsOf(stream);
    const hashes = await this.#chainOf(runId);
    const { trusted, current } = sealer.keyring();
    let sealed = -1;
    for (const seal of seals) {
      const [, seq = -1, hash] = seal.heads.find(([name]) => name === stream) ?? [];
      const genuine = hasValidSignature(seal) && trusted.includes(seal.publicKey);
      if (!genuine || hashes[seq] !== hash) throw cannotExport(runId, `it does not match seal ${seal.seq}`);
      sealed = Math.max(sealed, seq);
    }
    const hash = hashes[sealed];
    if (hash === undefined) throw cannotExport(runId, 'no seal covers it');
    const usable = ({ heads, publicKey }: SealEvent): boolean =>
      heads.length === 1 && heads[0]?.[2] === hash && publicKey === current.publicKey;
    return seals.findLast(usable) ?? sealer.sealAlone([stream, sealed, hash]).catch(refused);
  }

  async #sealsOf(stream: string): Promise<SealEvent[]> {
    const seals: SealEvent[] = [];
    for (const from of await this.#deps.lookups.sealsOf(stream)) {
      seals.push(
        ...(await readEvents(this.#log.store, sealEvent, { stream: SEAL_STREAM, from, limit: 1 })).events,
      );
    }
    return seals;
  }

  /** From the store, not the cache, since the export will be read from there. */
  async #chainOf(runId: string): Promise<string[]> {
    const stream = runStream(runId);
    const hashes: string[] = [];
    let head: Head = EMPTY_HEAD;
    for (let more = true; more;) {
      const page = await this.#log.store.read(stream, hashes.length, READ_PAGE);
      for (const event of page.map(parseObject)) {
        if (!isLink(event)) throw cannotExport(runId, `its record ${hashes.length} is not an event`);
        const flaw = brokenLink(event, stream, head);
        if (flaw !== undefined) throw cannotExport(runId, flaw);
        hashes.push(event.hash);
        head = event;
      }
      more = page.length === READ_PAGE;
    }
    return hashes;
  }
}

function cannotExport(runId: string, why: string): RefusedError {
  return new RefusedError(refuse('conflict', `Run ${runId} cannot be exported: ${why.replace(/\.$/, '')}.`));
}
