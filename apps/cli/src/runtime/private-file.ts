import { randomUUID } from 'node:crypto';
import { existsSync, linkSync, mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';

function draftOf(file: string, text: string, flush: boolean): string {
  // Not the pid, which containers that share a volume may have in common.
  const draft = `${file}.${randomUUID()}`;
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  writeFileSync(draft, text, { mode: 0o600, flush });
  return draft;
}

/** The file appears whole, and only once, however many processes try together. */
export function createOnce(file: string, text: string): void {
  const draft = draftOf(file, text, true);
  try {
    linkSync(draft, file);
  } catch (error) {
    if (!existsSync(file)) throw error;
  } finally {
    rmSync(draft);
  }
}

/** A reader finds the old text or the new, never a part. */
export function replaceWhole(file: string, text: string, { flush = false } = {}): void {
  renameSync(draftOf(file, text, flush), file);
}
