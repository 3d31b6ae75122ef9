// A name outlasts an erasure, in the store and in seals. A plain hash of a member's id would tell anyone who guesses the
// id that the member was here, so such names are keyed with a secret that the store does not hold.
import { createHmac, createSecretKey, type KeyObject } from 'node:crypto';
import { runIdOf, sha256, SHARED_MEMORY_KEY, type Definition, type Hold } from '@belay/contracts';
import {
  budgetStream,
  firingStream,
  identityOf,
  memoryStream,
  runStream,
  type CommandOf,
  type Salter,
} from '@belay/core';
import { Masker } from '@belay/policy';
import type { EventStore } from '@belay/store';
import { LRUCache } from 'lru-cache';

type Place = Pick<Hold, 'budget' | 'key' | 'window'>;
type Start = Pick<CommandOf<'start'>, 'intent' | 'actor' | 'parent' | 'call' | 'undoOf' | 'retryOf'>;

const PERSONAL_STREAM = /^(?:budget|thread|memory|signal|signalid|review|outcome)-(?=[\da-f]{32}$)/;
const NAMES_REMEMBERED = 10_000;
const UNMASKED = {};
const ADDRESSES = { privacy: { mask: ['email'] } };

/** What the store records of its naming key. */
export function namingKeyIdOf(namingKey: string): string {
  return createHmac('sha256', namingKey).update('id').digest('hex').slice(0, 16);
}

/** Turns the plain names that libs/core derives into those that are stored. Without a key, they stay as they are. */
export class Names {
  readonly salter: Salter | undefined;
  readonly #key: KeyObject | undefined;
  readonly #older: Pick<EventStore, 'read'> | undefined;
  /** No stream gets such a name any more, so the answer never changes. */
  readonly #isInUse = new LRUCache<string, boolean>({ max: NAMES_REMEMBERED });
  readonly #maskers = new WeakMap<object, Masker>();

  /** `older` is the store, if it was begun without a key. What it holds under a plain name goes on under that. */
  constructor(namingKey?: string, older?: Pick<EventStore, 'read'>) {
    this.#key = namingKey === undefined ? undefined : createSecretKey(Buffer.from(namingKey));
    this.#older = older;
    this.salter = this.#key && ((hash) => this.digest(hash));
  }

  /** The keyed form of a hash in hex, of the same length. */
  digest(hash: string): string {
    return this.#key
      ? createHmac('sha256', this.#key).update(hash).digest('hex').slice(0, hash.length)
      : hash;
  }

  /** The tag in a placeholder names a value, so it is keyed too. */
  masker(definition: Pick<Definition, 'privacy'>): Masker {
    const masker =
      this.#maskers.get(definition) ??
      new Masker(definition.privacy?.mask ?? [], (hash) => this.digest(hash));
    this.#maskers.set(definition, masker);
    return masker;
  }

  /** A keyed hash of a subject, which is the same whether or not that was masked. */
  person(subject: string): string {
    return this.digest(sha256(this.masker(ADDRESSES).identity(subject)));
  }

  /** What a thread records of its key. `bound` is what it has, which is a plain hash if the store had no naming key then. */
  threadKey(key: string, bound: string | undefined): string {
    return bound === sha256(key) ? bound : this.digest(sha256(this.#lasting(key)));
  }

  /** Give it a plain name, never a stored one. Streams of other kinds keep their names. A new name is made of `basis`. */
  async stream(plain: string, basis = plain): Promise<string> {
    const [prefix] = PERSONAL_STREAM.exec(plain) ?? [];
    if (prefix === undefined || (await this.#wasPlain(plain))) return plain;
    return prefix + this.digest(basis.slice(prefix.length));
  }

  async budget(place: Place): Promise<string> {
    return place.key === '' ? budgetStream(place) : this.stream(budgetStream(place), this.#basisOf(place));
  }

  /** What a budget's events hold in place of the key. It differs for each budget and window. */
  hiddenKey(place: Place): string | undefined {
    if (this.#key === undefined || place.key === '') return undefined;
    return `hidden-${this.digest(this.#basisOf(place).slice(-32))}`;
  }

  async memory(definition: string, key: string): Promise<string> {
    const plain = memoryStream(definition, key);
    return key === SHARED_MEMORY_KEY
      ? plain
      : this.stream(plain, memoryStream(definition, this.#lasting(key)));
  }

  firingId(plain: string): Promise<string> {
    return this.#choose(plain, firingStream(plain));
  }

  /**
   * The intent of a child, an undo or a retry, or of an MCP call without an idempotency key, has an id that Belay made
   * and that says nothing of anyone. Its run keeps the plain id, which the core and gateways derive without the key.
   */
  async runId({ intent, actor, parent, call, undoOf, retryOf }: Start): Promise<string> {
    const isMadeUp =
      (parent ?? undoOf ?? retryOf) !== undefined || (call && intent.id.startsWith(`${identityOf(actor)}/`));
    return isMadeUp ? runIdOf(intent.definition, intent.id) : this.runIdOf(intent.definition, intent.id);
  }

  /** For an intent whose id a caller or a trigger chose. */
  runIdOf(definition: string, intentId: string): Promise<string> {
    const plain = runIdOf(definition, intentId);
    return this.#choose(plain, runStream(plain));
  }

  async #choose(hash: string, plainStream: string): Promise<string> {
    return (await this.#wasPlain(plainStream)) ? hash : this.digest(hash);
  }

  /** The same for a key as for its placeholder, so that what is kept under it outlasts a change of masks. */
  #lasting(key: string): string {
    return this.#key ? this.masker(UNMASKED).identity(key) : key;
  }

  #basisOf(place: Place): string {
    return budgetStream({ ...place, key: this.#lasting(place.key) });
  }

  async #wasPlain(plainStream: string): Promise<boolean> {
    if (this.#older === undefined) return false;
    const isInUse = this.#isInUse.get(plainStream) ?? (await this.#older.read(plainStream, 0, 1)).length > 0;
    this.#isInUse.set(plainStream, isInUse);
    return isInUse;
  }
}
