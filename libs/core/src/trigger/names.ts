// The names that make firings and their runs happen once. Changing any of them would repeat work that is done.
import { LIMITS, sha256, type Definition, type Trigger } from '@belay/contracts';

/** By its schedule or subject, which outlasts edits to its other fields and to its place in the list. */
export function triggersOf({ triggers = [] }: Definition): Map<string, Trigger> {
  const byName = new Map<string, Trigger>();
  for (const trigger of triggers) {
    const source = trigger.kind === 'schedule' ? trigger.schedule : trigger.subject;
    let name = source;
    for (let count = 2; byName.has(name); count++) name = `${source} #${count}`;
    byName.set(name, trigger);
  }
  return byName;
}

/** `source` is a trigger's name, or the tool that gave a list. */
export function triggeredId(source: string, id: string): string {
  const whole = `${source}:${id}`.toWellFormed();
  return whole.length <= LIMITS.idLength ? whole : sha256(whole);
}

export function firingIdOf(definition: string, cause: string): string {
  return sha256(`firing\n${definition}\n${cause}`).slice(0, 24);
}

export function firingStream(firingId: string): string {
  return `firing-${firingId}`;
}
