import type { SealEvent } from '@belay/contracts';

export interface Flaw {
  /** A line of an export, or a stream of a store. */
  readonly where: string;
  readonly what: string;
}

export interface Verification {
  readonly ok: boolean;
  /** The first hundred, and then one that counts the rest. */
  readonly flaws: readonly Flaw[];
  readonly events: number;
  /** Events after the last seal, which are chained but not yet signed. */
  readonly unsealed: number;
  /** Runs of which only a receipt is left. An export has no such count. */
  readonly erased?: number;
  readonly seals: number;
  /** Of the last seal. Without `pinned`, anyone could have made this key. */
  readonly signer: string | null;
  readonly sealedAt: string | null;
  readonly pinned: boolean;
}

const MOST_FLAWS = 100;

export class Findings {
  readonly #flaws: Flaw[] = [];
  #unlisted = 0;

  add(where: string, what: string | undefined): void {
    if (what === undefined) return;
    if (this.#flaws.length < MOST_FLAWS) this.#flaws.push({ where, what });
    else this.#unlisted++;
  }

  conclude(
    last: SealEvent | undefined,
    counts: Pick<Verification, 'events' | 'unsealed' | 'erased' | 'seals' | 'pinned'>,
  ): Verification {
    const rest = { where: 'elsewhere', what: `${this.#unlisted} more flaws are not listed` };
    return {
      ok: this.#flaws.length === 0,
      flaws: this.#unlisted > 0 ? [...this.#flaws, rest] : this.#flaws,
      ...counts,
      signer: last?.publicKey ?? null,
      sealedAt: last?.at ?? null,
    };
  }
}
