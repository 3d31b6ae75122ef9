// What the definitions folder held when it was last published, which tells an edit that was undone from a stale copy.
import { readFileSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { partHashes, type PartHashes } from '@belay/core';
import type { Bundle } from '@belay/contracts';
import { z } from 'zod';
import { replaceWhole } from './private-file.ts';
import type { Settings } from './settings.ts';

type Folders = Pick<Settings, 'dataDir' | 'definitionsDir'>;

const lastFolder = z.object({ identity: z.string(), parts: z.record(z.string(), z.string()) });

function fileIn(dataDir: string): string {
  return join(dataDir, 'last-folder.json');
}

/** More than its path, since an older image or checkout may be put in the same place. */
function identityOf(dir: string): string {
  const { ino, birthtimeNs } = statSync(dir, { bigint: true });
  return `${ino} ${birthtimeNs} ${realpathSync(dir)}`;
}

/** Undefined if the note is missing, damaged or of another folder. */
export function readLastFolder({ dataDir, definitionsDir }: Folders): PartHashes | undefined {
  try {
    const { identity, parts } = lastFolder.parse(JSON.parse(readFileSync(fileIn(dataDir), 'utf8')));
    return identity === identityOf(definitionsDir) ? parts : undefined;
  } catch {
    return undefined;
  }
}

/** `kept` are earlier parts that `bundle` says nothing of, because it is only what was sound of the folder. */
export function writeLastFolder(
  { dataDir, definitionsDir }: Folders,
  bundle: Bundle,
  kept: PartHashes = {},
): void {
  try {
    const note = { identity: identityOf(definitionsDir), parts: { ...kept, ...partHashes(bundle) } };
    replaceWhole(fileIn(dataDir), JSON.stringify(note));
  } catch {
    // The folder is published already, and without the note a later start only holds more back.
  }
}
