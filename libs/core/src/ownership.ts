// Whom a run belongs to, and which intent ids belong to Belay.
import {
  hashOf,
  refuse,
  sha256,
  type Actor,
  type Attribution,
  type Definition,
  type Refusal,
} from '@belay/contracts';
import { comparableName } from './keys.ts';
import type { RunState } from './run/state.ts';
import { triggersOf } from './trigger/names.ts';

const DERIVED_IDS: readonly (readonly [shape: RegExp, use: string])[] = [
  [/^call_[0-9a-f]{20}(-\d+)?$/, 'child runs'],
  [/^call_[0-9a-f]{20}-result$/, 'the results of pending calls'],
  [/^(key_[0-9a-f]{16}|person_[0-9a-f]{32})[:/]/, 'MCP calls'],
  [/^(undo|retry)-[0-9a-f]{24}-\d+$/, 'runs that undo or retry another'],
  [/^nats-\d{13}-\d+$/, 'intents on NATS that have none'],
  [/^trigger:[0-9a-f]{64}$/, 'triggered runs'],
];

/**
 * A key's id, which outlasts its secret; an id made from a person's account, which outlasts their name; or the name of a
 * part of Belay. No such name looks like an id.
 */
export function identityOf({ keyId, person, name }: Actor): string {
  return keyId ?? (person ? `person_${hashOf(person).slice(0, 32)}` : name);
}

/**
 * Whether two actors may be one person: by their key, by their account, by a key whose secret that account was given, or
 * by their name. Names count because some issuers give a person one subject in the console and another on the API.
 */
export function isSamePerson(a: Actor, b: Actor): boolean {
  const [first, second] = [a.person ?? a.issuedTo, b.person ?? b.issuedTo];
  return (
    identityOf(a) === identityOf(b) ||
    comparableName(a.name) === comparableName(b.name) ||
    (first !== undefined && first.issuer === second?.issuer && first.subject === second.subject)
  );
}

export function attributionOf({ keyId, person }: Actor, onBehalfOf?: string | null): Attribution {
  return {
    ...(keyId !== undefined && { keyId }),
    ...(person && { person }),
    ...(typeof onBehalfOf === 'string' && { onBehalfOf, onBehalfOfClaimed: true }),
  };
}

export function requesterOf({ origin: { keyId, person }, summary }: RunState): Actor {
  return { name: summary.requester, keyId, person };
}

/** A child run has its parent's owner, and a fork belongs to whoever made it. */
export function ownerOf(run: RunState): string {
  return identityOf(requesterOf(run));
}

/**
 * The refusal is the same whether the id is another caller's or has another body, so that nobody can test a guess at
 * the body.
 */
export function idTaken(id: string): Refusal {
  return refuse(
    'conflict',
    `The id ${JSON.stringify(id)} was already used for a different intent, or by another caller.`,
  );
}

/** For an id that a caller chose. */
export function refuseDerivedId(definition: Definition, id: string): Refusal | undefined {
  const source = [...triggersOf(definition)]
    .map(([name, { forEach }]) => `${forEach?.tool ?? name}:`)
    .find((prefix) => id.startsWith(prefix));
  const use =
    source === undefined
      ? DERIVED_IDS.find(([shape]) => shape.test(id))?.[1]
      : `a trigger of ${definition.name}, whose ids start with ${JSON.stringify(source)}`;
  if (use === undefined) return undefined;
  return refuse('invalid', `Belay keeps the id ${JSON.stringify(id)} for ${use}; choose another.`);
}

/**
 * The id that a triggered run uses if a caller already has its usual one. A caller can have taken that before the
 * trigger was published.
 */
export function spareIdOf(id: string): string {
  return `trigger:${sha256(id)}`;
}
