// Calls a user's two functions, and refuses whatever they give that could not be kept.
import { exactJson, LIMITS, type RunEvent } from '@belay/contracts';
import type { CodeProjection } from '../code/code-projections.ts';

export function keyOf(projection: CodeProjection, event: RunEvent): string | null {
  const key = settled(projection.key(event));
  if (key === undefined || key === null) return null;
  if (typeof key === 'string' && key !== '' && key.length <= LIMITS.idLength) return key.toWellFormed();
  throw new Error(`key must return text of 1 to ${LIMITS.idLength} characters, or null.`);
}

/** States are text, so that a fold is given the very same state wherever a page happens to end. */
export function evolved(projection: CodeProjection, before: string | undefined, event: RunEvent): string {
  const state = settled(projection.evolve(JSON.parse(before ?? exactJson(projection.initial)), event));
  if (state === undefined) throw new Error('evolve returned nothing, but must return the next state.');
  const text = exactJson(state);
  if (Buffer.byteLength(text) <= LIMITS.eventBytes) return text;
  throw new Error(`The state is larger than the limit of ${LIMITS.eventBytes} bytes.`);
}

function settled(value: unknown): unknown {
  if (!(value instanceof Promise)) return value;
  // Left alone, its rejection would end the process.
  value.catch(() => {});
  throw new Error('A fold cannot wait for anything, but this one returned a promise.');
}
