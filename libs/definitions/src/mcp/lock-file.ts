// What each MCP server or OpenAPI document offered when it was last asked. Publishing a folder by itself never asks again.
import { rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { hashOf, httpConnection, json, parseJson, UserError } from '@belay/contracts';
import { z } from 'zod';
import { errorCode, kindAt } from '../files/layout.ts';
import { readText } from '../files/read-text.ts';
import { FOLDER_LIMITS, mebibytes } from '../limits.ts';
import { compareText, Report } from '../report.ts';

export const TAKE_IN = 'Only `belay publish` takes such changes in.';

const listedTool = z.object({
  name: z.string(),
  description: z.string(),
  inputSchema: json,
  /** Of an operation: what the document says of its request, or why it makes none. */
  request: httpConnection
    .pick({ method: true, operation: true })
    .extend({ url: z.string().optional() })
    .or(z.string())
    .optional(),
});
const lock = z.object({
  servers: z.array(
    z.object({
      name: z.string(),
      /** A hash of its settings as written, with their variables unresolved. */
      connection: z.string(),
      tools: z.array(listedTool),
    }),
  ),
});
export type Pin = z.infer<typeof lock>['servers'][number];
export type ListedTool = z.infer<typeof listedTool>;
export type WriteLock = () => Promise<void>;

export interface Lock {
  /** Whether what is offered now replaces what is pinned. */
  readonly renews: boolean;
  /** False for a damaged file that is not being replaced. */
  readonly isUsable: boolean;
  toolsOf(name: string, connection: string): ListedTool[] | undefined;
  /** The way to write the file, if it does not hold `pins`. */
  update(pins: readonly Pin[]): WriteLock | undefined;
}

export async function openLock(dir: string, file: string, report: Report, renews: boolean): Promise<Lock> {
  const pinned = await readLock(dir, file);
  if (!pinned) {
    const site = report.file(file);
    site[renews ? 'warn' : 'error']('The file is damaged.', 'Restore it, or let `belay publish` replace it.');
  }
  return {
    renews,
    isUsable: renews || pinned !== undefined,
    toolsOf(name, connection): ListedTool[] | undefined {
      const alike = (pinned ?? []).filter((pin) => pin.connection === connection);
      // A new name alone is no reason to ask.
      return (alike.find((pin) => pin.name === name) ?? alike[0])?.tools;
    },
    update(found): WriteLock | undefined {
      // An entry that is commented out for a while keeps its pin until someone publishes.
      const kept = renews ? [] : (pinned ?? []).filter(({ name }) => !found.some((pin) => pin.name === name));
      const pins = [...found, ...kept];
      return pinned && hashes(pinned) === hashes(pins) ? undefined : () => writeLock(dir, file, pins);
    },
  };
}

function hashes(pins: readonly Pin[]): string {
  return pins.map(hashOf).toSorted().join();
}

/** Undefined if the file is there but of no use, as after a merge conflict. */
async function readLock(dir: string, file: string): Promise<Pin[] | undefined> {
  if (kindAt(join(dir, file)) === undefined) return [];
  const text = await readText(dir, file, new Report(), FOLDER_LIMITS.lockBytes);
  try {
    return lock.parse(parseJson(text ?? '')).servers;
  } catch {
    return undefined;
  }
}

async function writeLock(dir: string, file: string, pins: readonly Pin[]): Promise<void> {
  const servers = pins.toSorted((a, b) => compareText(a.name, b.name));
  // Indenting the deep schemas of a large API can take more room than they do.
  const text = [2, 0]
    .map((indent) => `${JSON.stringify({ servers }, null, indent)}\n`)
    .find((it) => Buffer.byteLength(it) <= FOLDER_LIMITS.lockBytes);
  if (text === undefined)
    throw new UserError(`${file} would be larger than the limit of ${mebibytes(FOLDER_LIMITS.lockBytes)}.`);
  const draft = join(dir, `.${file}.${process.pid}`);
  try {
    await writeFile(draft, text, { flush: true });
    await rename(draft, join(dir, file));
  } catch (error) {
    await rm(draft, { force: true }).catch(() => {});
    throw new UserError(
      `${join(dir, file)} cannot be written (${errorCode(error)}); ` +
        'run `belay publish` on a writable copy of the folder, and ship that file with it.',
    );
  }
}
