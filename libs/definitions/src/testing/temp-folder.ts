import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import type { Bundle, Environment } from '@belay/contracts';
import { expect, onTestFinished } from 'vitest';
import { formatProblem, loadFolder, type LoadResult } from '../index.ts';

export type Files = Record<string, string | Uint8Array>;

/** The least that loads without a problem. */
export const MINIMAL: Files = {
  'belay.yaml': 'models: { default: { model: gpt-4o } }\nbudgets: { coupons: { limit: 500, per: day } }\n',
  'agents/a.yaml': 'name: a\n',
};

export function writeFiles(dir: string, files: Files): void {
  for (const [file, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, file)), { recursive: true });
    writeFileSync(join(dir, file), content);
  }
}

/** A folder that is removed when the test ends. */
export function tempFolder(files: Files): string {
  const dir = mkdtempSync(join(tmpdir(), 'belay-definitions-'));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true }));
  writeFiles(dir, files);
  return dir;
}

export function load(files: Files, environment: Environment = {}): Promise<LoadResult> {
  return loadFolder(tempFolder({ ...MINIMAL, ...files }), { environment });
}

export async function problemsOf(files: Files, environment?: Environment): Promise<string[]> {
  return (await load(files, environment)).problems.map(formatProblem);
}

export async function bundleOf(files: Files, environment?: Environment): Promise<Bundle> {
  const { bundle, problems } = await load(files, environment);
  expect(problems.filter(({ severity }) => severity === 'error').map(formatProblem)).toEqual([]);
  return bundle!;
}
