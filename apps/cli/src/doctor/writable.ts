import { accessSync, constants, existsSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { codeOf } from '@belay/contracts';

/** Undefined if this user could write in `folder`, making it first if need be. It makes nothing. */
export function whyNotWritable(folder: string): string | undefined {
  let nearest = folder;
  while (!existsSync(nearest) && nearest !== dirname(nearest)) nearest = dirname(nearest);
  if (!statSync(nearest).isDirectory())
    return `Cannot write to ${folder}: ${nearest} is a file, not a folder.`;
  try {
    accessSync(nearest, constants.W_OK | constants.X_OK);
    return undefined;
  } catch (error) {
    const why = codeOf(error) === 'EROFS' ? 'the file system is read-only' : 'permission is denied';
    return `Cannot write to ${folder}: ${why}.`;
  }
}
