// Which side of a rollout a thread is on.
import { hashOf, type Assignment } from '@belay/contracts';

/** Run ids are keyed, so no caller can choose a side. Each rollout draws anew. */
export function draw(name: string, { version, traffic, unit }: Omit<Assignment, 'side'>): Assignment {
  const point = (100 * Number.parseInt(hashOf([name, version, unit]).slice(0, 8), 16)) / 2 ** 32;
  return { version, side: point < traffic ? 'candidate' : 'baseline', traffic, unit };
}
