import { sha256 } from '@belay/contracts';

/** Dots and colons stay: Kimi's ids read `functions.search:0`, and it expects them back. */
const LEGAL_ID = /^[\w.:-]{1,40}$/;
/** Mistral takes exactly nine letters and digits, and every other provider accepts that too. */
const DERIVED_LENGTH = 9;

/**
 * Gives each call of a conversation an id of its own. Each choice depends only on the calls before it, so a
 * longer conversation begins with the same bytes, and the provider's prompt cache still matches.
 */
export class WireIds {
  readonly #used = new Set<string>();
  readonly #byCallId = new Map<string, string>();

  assign(callId: string, preferred: string | undefined): string {
    const usable = preferred !== undefined && LEGAL_ID.test(preferred) && !this.#used.has(preferred);
    const id = usable ? preferred : this.#derive(callId);
    this.#used.add(id);
    this.#byCallId.set(callId, id);
    return id;
  }

  /** The id of the latest call with this `callId`. */
  of(callId: string): string {
    return this.#byCallId.get(callId) ?? this.#derive(callId);
  }

  #derive(callId: string): string {
    for (let round = 0; round <= this.#used.size; round++) {
      const id = sha256(`${round}:${callId}`).slice(0, DERIVED_LENGTH);
      if (!this.#used.has(id)) return id;
    }
    throw new Error(`No id is free for the call ${callId}.`);
  }
}
