import { MissingVariableError, REDACTED, type Environment, type Json } from '@belay/contracts';
import { LRUCache } from 'lru-cache';
import { secretsInEnvironment } from './discover.ts';
import { formsOf } from './forms.ts';

/** Each adds to the search of every result. */
const ISSUED_TOKENS = 64;

function collectText(value: Json, texts: string[]): string[] {
  if (typeof value !== 'object' || value === null) texts.push(String(value));
  else if (Array.isArray(value)) for (const item of value) collectText(item, texts);
  else {
    for (const [key, item] of Object.entries(value)) {
      texts.push(key);
      collectText(item, texts);
    }
  }
  return texts;
}

/** Marks every occurrence before replacing any, so that secrets which overlap are each removed whole. */
function replaceForms(text: string, forms: readonly string[]): string {
  const present = forms.filter((form) => text.includes(form));
  if (present.length === 0) return text;
  const covered = new Uint8Array(text.length + 1);
  for (const form of present) {
    // The marks around a password that counts only inside a URL stay.
    const margin = /^:[a-z]+@$/.test(form) ? 1 : 0;
    for (let at = text.indexOf(form); at !== -1; at = text.indexOf(form, at + form.length)) {
      covered.fill(1, at + margin, at + form.length - margin);
    }
  }
  let redacted = '';
  let kept = 0;
  for (let start = covered.indexOf(1); start !== -1; start = covered.indexOf(1, kept)) {
    redacted += text.slice(kept, start) + REDACTED;
    kept = covered.indexOf(0, start);
  }
  return redacted + text.slice(kept);
}

function replaceIn(value: Json, forms: readonly string[]): Json {
  if (typeof value === 'string') return replaceForms(value, forms);
  if (typeof value === 'number' && forms.includes(String(value))) return REDACTED;
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map((item) => replaceIn(item, forms));
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [replaceForms(key, forms), replaceIn(item, forms)]),
  );
}

/** The secrets of one executor. `hidden` adds those that count for one call only. */
export class Secrets {
  readonly #environment: Environment;
  /** Grows only with the environment's own values. */
  readonly #always: Set<string>;
  readonly #forms = new LRUCache<string, string[]>({ max: 1024, memoMethod: formsOf });
  readonly #issued = new LRUCache<string, string[]>({ max: ISSUED_TOKENS, memoMethod: formsOf });

  constructor(environment: Environment) {
    this.#environment = environment;
    this.#always = new Set(secretsInEnvironment(environment).flatMap(formsOf));
  }

  /** Reads a variable. Its value is a secret in every later call too, since a tool may keep it. */
  read(name: string): string {
    const value = this.#environment[name];
    if (typeof value !== 'string') throw new MissingVariableError(name);
    for (const form of this.#forms.memo(value)) this.#always.add(form);
    return value;
  }

  /** Hides a token from every call, since another tool of the same API may echo it. Those last used are kept. */
  remember(token: string): void {
    this.#issued.memo(token);
  }

  redact(value: Json, hidden: readonly string[]): Json {
    const forms = this.#formsWith(hidden);
    if (forms.length === 0) return value;
    // Most results hold no secret, and one search of all their text for each form shows that.
    const text = collectText(value, []).join('\0');
    const present = forms.filter((form) => text.includes(form));
    return present.length === 0 ? value : replaceIn(value, present);
  }

  redactText(text: string, hidden: readonly string[]): string {
    return replaceForms(text, this.#formsWith(hidden));
  }

  #formsWith(hidden: readonly string[]): string[] {
    const own = hidden.flatMap((secret) => this.#forms.memo(secret));
    return [...new Set([...this.#always, ...[...this.#issued.values()].flat(), ...own])];
  }
}
