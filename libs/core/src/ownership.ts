// Whom a run belongs to, and which intent ids belong to Belay.
import { refuse, sha256, type Actor, type Definition, type Refusal } from '@belay/contracts';
import type { RunState } from './run/state.ts';
import { triggersOf } from './trigger/names.ts';

const DERIVED_IDS: readonly (readonly [shape: RegExp, use: string])[] = [
  [/^call_[0-9a-f]{20}(-\d+)?$/, 'child runs'],
  [/^key_[0-9a-f]{16}[:/]/, 'MCP calls'],
  [/^nats-\d{13}-\d+$/, 'intents on NATS that have none'],
  [/^trigger:[0-9a-f]{64}$/, 'triggered runs'],
];

/** A key's id, which outlasts its secret, or the name of a part of Belay. No name looks like an id. */
export function identityOf({ keyId, name }: Actor): string {
  return keyId ?? name;
}

/** A child run has its parent's owner, and a fork belongs to whoever made it. */
export function ownerOf({ origin, summary }: RunState): string {
  return identityOf({ keyId: origin.keyId, name: summary.requester });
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
