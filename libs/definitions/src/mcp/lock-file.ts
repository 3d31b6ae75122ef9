// What each MCP server offered when it was last asked. Publishing a folder by itself never asks again.
import { rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { json, parseJson, UserError } from '@belay/contracts';
import { z } from 'zod';
import { errorCode, kindAt, LOCK_FILE } from '../files/layout.ts';
import { readText } from '../files/read-text.ts';
import { FOLDER_LIMITS, mebibytes } from '../limits.ts';
import { compareText, Report } from '../report.ts';

const lock = z.object({
  servers: z.array(
    z.object({
      name: z.string(),
      /** A hash of its settings as written, with their variables unresolved. */
      connection: z.string(),
      tools: z.array(z.object({ name: z.string(), description: z.string(), inputSchema: json })),
    }),
  ),
});
export type Pin = z.infer<typeof lock>['servers'][number];
export type ListedTool = Pin['tools'][number];

/** Undefined if the file is there but of no use, as after a merge conflict. */
export async function readLock(dir: string): Promise<Pin[] | undefined> {
  if (kindAt(join(dir, LOCK_FILE)) === undefined) return [];
  const text = await readText(dir, LOCK_FILE, new Report(), FOLDER_LIMITS.lockBytes);
  try {
    return lock.parse(parseJson(text ?? '')).servers;
  } catch {
    return undefined;
  }
}

export async function writeLock(dir: string, pins: readonly Pin[]): Promise<void> {
  const servers = pins.toSorted((a, b) => compareText(a.name, b.name));
  const text = `${JSON.stringify({ servers }, null, 2)}\n`;
  if (Buffer.byteLength(text) > FOLDER_LIMITS.lockBytes)
    throw new UserError(
      `${LOCK_FILE} would be larger than the limit of ${mebibytes(FOLDER_LIMITS.lockBytes)}.`,
    );
  const draft = join(dir, `.${LOCK_FILE}.${process.pid}`);
  try {
    await writeFile(draft, text, { flush: true });
    await rename(draft, join(dir, LOCK_FILE));
  } catch (error) {
    await rm(draft, { force: true }).catch(() => {});
    throw new UserError(
      `${join(dir, LOCK_FILE)} cannot be written (${errorCode(error)}); ` +
        'run `belay publish` on a writable copy of the folder, and ship that file with it.',
    );
  }
}
