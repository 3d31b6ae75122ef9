// Which item of an edited list was which before, so that removing one does not mark all that follow it.
import type { Json } from '@belay/contracts';
import { diffArrays } from 'diff';

/** An item's index after the edit and before it. One that was added or removed lacks either. */
export type Places = readonly [now: number | undefined, was: number | undefined];

/** Comparing costs the square of this. Lists that differ by more are compared by position. */
const MOST_CHANGES = 200;

const textsOf = (list: readonly Json[]): string[] => list.map((item) => JSON.stringify(item));

export function byPosition(count: number, countBefore: number, from = 0, fromBefore = 0): Places[] {
  return Array.from({ length: Math.max(count, countBefore) }, (_, index) => [
    index < count ? from + index : undefined,
    index < countBefore ? fromBefore + index : undefined,
  ]);
}

/** Unchanged items are matched first. Those between them count as edited in place. */
export function byContent(list: readonly Json[], before: readonly Json[]): Places[] {
  const changes = diffArrays(textsOf(before), textsOf(list), { maxEditLength: MOST_CHANGES });
  const stretches: Places[][] = [];
  let [now, was, nowDone, wasDone] = [0, 0, 0, 0];
  for (const { added, removed, count } of changes ?? []) {
    if (added) now += count;
    else if (removed) was += count;
    else {
      stretches.push(
        byPosition(now - nowDone, was - wasDone, nowDone, wasDone),
        byPosition(count, count, now, was),
      );
      nowDone = now += count;
      wasDone = was += count;
    }
  }
  return [...stretches, byPosition(list.length - nowDone, before.length - wasDone, nowDone, wasDone)].flat();
}
