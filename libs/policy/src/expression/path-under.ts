import { posix } from 'node:path';

// What some tool or system would read differently: control characters, backslashes, percent-encoded dots
// and separators, a drive letter or URL scheme, and space that a tool might trim.
const DOUBTFUL = /[\p{Cc}\\]|%(?:2e|2f|5c|00|25)|^[a-z][a-z\d+.-]*:|^\s|\s$/iu;

function segmentsOf(path: string): string[] | undefined {
  if (path === '' || path.startsWith('~') || DOUBTFUL.test(path)) return undefined;
  const normal = posix.normalize(path);
  const segments = normal.split('/').filter((segment) => segment !== '' && segment !== '.');
  return normal.startsWith('~') || segments[0] === '..' ? undefined : segments;
}

/**
 * Whether `path` is `folder` or lies inside it, by spelling alone: links are not followed.
 * False when in doubt, so use it to say what is allowed.
 */
export function pathUnder(path: string, folder: string): boolean {
  const inner = segmentsOf(path);
  const outer = segmentsOf(folder);
  if (!inner || !outer || posix.isAbsolute(path) !== posix.isAbsolute(folder)) return false;
  return outer.every((segment, index) => segment === inner[index]);
}
