import { join } from 'node:path';
import type { Site } from '../report.ts';
import { kindAt, pathInside } from './layout.ts';

/** A file that `site` names, from the definitions folder. Undefined once it is reported as wrong or missing. */
export function namedFile(dir: string, path: string, site: Site, optional = false): string | undefined {
  const inside = pathInside(dir, path);
  if (inside === undefined) {
    site.error(
      'The file is outside the definitions folder, or is that folder itself.',
      'Move it inside, and write its path from belay.yaml.',
    );
  } else if (kindAt(join(dir, inside)) !== 'file') {
    site[optional ? 'warn' : 'error'](
      `There is no file ${inside} in the definitions folder.`,
      'Write its path from belay.yaml.',
    );
  } else return inside;
  return undefined;
}
