import { createHash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { createProject } from '../support/belay.ts';

export const agentOn = (model: string, tools: string[] = []) => ({
  [`agents/${model}.yaml`]: { name: model, instructions: 'Help.', model: { use: model }, tools },
});

export function projectForTest(files = {}, environment = {}) {
  const project = createProject(files, environment);
  onTestFinished(() => project.close());
  return project;
}

/** Runs `belay doctor`. `of` gives one check's findings, each as its status, message and advice on one line. */
export async function doctor(project, args: string[] = [], env = {}) {
  const { code, stdout, stderr } = await project.belay(['doctor', '--json', ...args], env);
  expect(stderr).toBe('');
  const { ok, findings } = JSON.parse(stdout);
  expect(code).toBe(ok ? 0 : 1);
  expect(ok).toBe(findings.every(({ status }) => status !== 'fault'));
  const of = (wanted: string): string[] =>
    findings
      .filter(({ check }) => check === wanted)
      .map(({ status, message, advice = '' }) => `${status}: ${message} ${advice}`.trim());
  return { ok, stdout, of };
}

export const lines = (...patterns: RegExp[]) => patterns.map((pattern) => expect.stringMatching(pattern));

/** The variables for a process whose own clock is wrong by `ms`. */
export function clockOffBy(ms: number) {
  const script = `const now = Date.now; Date.now = () => now() + ${ms};`;
  return { NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(script)}` };
}

export function hashesOf(folder: string): Record<string, string> {
  return Object.fromEntries(
    readdirSync(folder, { recursive: true, withFileTypes: true }).map((entry) => {
      const path = join(entry.parentPath, entry.name);
      return [path, entry.isFile() ? createHash('sha256').update(readFileSync(path)).digest('hex') : ''];
    }),
  );
}
