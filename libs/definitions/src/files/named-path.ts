import { join } from 'node:path';
import type { Site } from '../report.ts';
import { kindAt, pathInside } from './layout.ts';

/** A path that `site` names, from the definitions folder. Undefined once it is reported as wrong. */
export function namedPath(
  dir: string,
  path: string,
  kind: 'file' | 'folder',
  site: Site,
): string | undefined {
  const inside = pathInside(dir, path);
  if (inside === undefined) {
    site.error(
      `The ${kind} is outside the definitions folder, or is that folder itself.`,
      'Move it inside, and write its path from belay.yaml.',
    );
  } else if (kindAt(join(dir, inside)) !== kind) {
    site.error(`There is no ${kind} ${inside} in the definitions folder.`, 'Write its path from belay.yaml.');
  } else return inside;
  return undefined;
}
