// The provenance of some runs of a conversation, indexed as one definition sees it.
import { sourceName, type Json, type JsonObject, type Untrusted, type ValueSource } from '@belay/contracts';
import type { Contribution } from '../conversation/contribution.ts';
import { foundAt, keysOf } from './paths.ts';
import type { Entry, Reading } from './provenance.ts';
import { showsOutsiders, trustedPartOf } from './untrusted.ts';
import { hasTraceOf, hasWord, TextIndex } from './words.ts';

/** The definition that judges. Its `untrusted` holds beside that of the version which made a reading. */
export interface Viewpoint {
  readonly definition: string;
  readonly untrusted: Readonly<Record<string, Untrusted>>;
}

/** Where and when an entry was made. */
export interface Sighting {
  readonly entry: Entry;
  readonly runId: string;
  /** Its place among its run's entries. */
  readonly order: number;
  readonly turn: number;
}

type Words = Sighting & { readonly text: string };

/** The first sighting of each value in one source, and how many entries that covers. */
interface Values {
  readonly first: Map<string, Sighting>;
  covered: number;
}

/** It only grows, so the turns of a long thread are each indexed once. */
export class SourceIndex {
  readonly #viewpoint: Viewpoint;
  readonly #parts: Contribution[] = [];
  readonly #sightings: (Sighting & { readonly definition: string })[] = [];
  readonly #values = new Map<string, Values>();
  readonly #said = new TextIndex<Words>();
  readonly #written = new TextIndex<Words>();
  #wordsCovered = 0;
  #turns: number;
  #tainted = false;

  constructor(viewpoint: Viewpoint, turnsBefore = 0) {
    this.#viewpoint = viewpoint;
    this.#turns = turnsBefore;
  }

  get turns(): number {
    return this.#turns;
  }

  get isTainted(): boolean {
    return this.#tainted;
  }

  /** Takes the parts that it lacks. False, and nothing is taken, unless it holds the start of `parts` and no more. */
  extendTo(parts: readonly Contribution[]): boolean {
    const held = this.#parts.length;
    if (held > 0 && parts[held - 1] !== this.#parts.at(-1)) return false;
    for (const part of parts.slice(held)) {
      const { runId, definition, parent, provenance } = part;
      this.#parts.push(part);
      if (parent === undefined) this.#turns++;
      this.#tainted ||=
        provenance.tainted ||
        provenance.entries.some((it) => 'value' in it && showsOutsiders(it, this.#untrustedOf(it)));
      for (const [order, entry] of provenance.entries.entries())
        this.#sightings.push({ entry, runId, order, turn: this.#turns, definition });
    }
    return true;
  }

  /** Where `source` first gave the value, other than as an echo of what it was asked. */
  firstIn(source: ValueSource, value: string): Sighting | undefined {
    const equal = this.#valuesOf(source).get(value);
    if (equal || source.kind !== 'user' || source.path !== undefined) return equal;
    this.#indexWords();
    return this.#said.find(value, ({ text }) => hasWord(text, value));
  }

  /** Whether the model had sent the value to a tool that may have kept it, by the time of `read`. */
  wasWrittenBefore(read: Sighting, value: string): boolean {
    this.#indexWords();
    return this.#written.find(value, (it) => precedes(it, read) && hasTraceOf(it.text, value)) !== undefined;
  }

  #untrustedOf({ tool }: Reading): Untrusted | undefined {
    const { untrusted } = this.#viewpoint;
    return Object.hasOwn(untrusted, tool) ? untrusted[tool] : undefined;
  }

  #indexWords(): void {
    for (const sighting of this.#sightings.slice(this.#wordsCovered)) {
      const { entry } = sighting;
      if (entry.is === 'user') this.#said.add({ ...sighting, text: entry.text });
      if (entry.is === 'write')
        for (const text of textsIn(entry.args)) this.#written.add({ ...sighting, text });
    }
    this.#wordsCovered = this.#sightings.length;
  }

  #valuesOf(source: ValueSource): ReadonlyMap<string, Sighting> {
    const key = `${source.kind} ${source.name} ${sourceName(source)}`;
    const values = this.#values.get(key) ?? { first: new Map<string, Sighting>(), covered: 0 };
    this.#values.set(key, values);
    for (const sighting of this.#sightings.slice(values.covered)) {
      const given = this.#givenBy(source, sighting);
      if (given === null) continue;
      const isEcho = echoTest('asked' in sighting.entry ? sighting.entry.asked : []);
      for (const { value, isShort } of foundAt(given, keysOf(source.path))) {
        const text = String(value);
        const known = values.first.get(text);
        if (!isShort && (known === undefined || precedes(sighting, known)) && !isEcho(text))
          values.first.set(text, sighting);
      }
    }
    values.covered = this.#sightings.length;
    return values.first;
  }

  /** Another agent's context source of the same name may be anything. */
  #givenBy({ kind, name }: ValueSource, { entry, definition }: Sighting & { definition: string }): Json {
    if (entry.is === 'user') return kind === 'user' ? entry.input : null;
    if ((entry.is !== 'tool' && entry.is !== 'context') || entry.name !== name) return null;
    const isIt =
      entry.is === 'tool' ? kind === 'tool' : kind === 'context' && definition === this.#viewpoint.definition;
    return isIt ? trustedPartOf(entry, [entry.untrusted, this.#untrustedOf(entry)]) : null;
  }
}

/** A tool may read `007` as the number 7, and round a long integer. */
function textsIn(args: JsonObject): Set<string> {
  const texts = Array.from(foundAt(args, []), ({ value }) => String(value));
  const numbers = texts
    .filter((text) => text.trim() !== '')
    .map(Number)
    .filter(Number.isFinite);
  return new Set([...texts, ...numbers.map(String)]);
}

function echoTest(asked: readonly JsonObject[]): (value: string) => boolean {
  const index = new TextIndex<{ text: string }>();
  for (const text of new Set(asked.flatMap((args) => [...textsIn(args)]))) index.add({ text });
  return (value) => index.find(value, ({ text }) => hasTraceOf(text, value)) !== undefined;
}

/** The runs of one family go on side by side, so only the clock orders them. */
function precedes(one: Sighting, other: Sighting): boolean {
  if (one.runId === other.runId) return one.order < other.order;
  return one.turn < other.turn || one.entry.at < other.entry.at;
}
