// Runs the shell examples of a docs page in a real shell, in a project's folder.
import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';
import { parse } from 'dotenv';
import { BELAY } from './belay.ts';
import { examplesIn } from './doc-examples.ts';

/** The pages' own addresses. A test must put its servers in their place. */
const FOREIGN = /:7400|example\.com|localhost|:5432\b/;
const NOTE_FAILURES = `trap 'echo "FAILED $BASH_COMMAND" >&2' ERR\n`;

/** The texts of the examples under one heading. `page` is a path in docs/, without its ending. */
export function textsUnder(page: string, heading: string): string[] {
  const examples = examplesIn(`docs/${page}.md`).filter((it) => it.heading === heading);
  if (examples.length === 0) throw new Error(`${page} has no example under the heading "${heading}".`);
  return examples.map(({ text }) => text);
}

/** Each of `replacements` is a text in the example, with what the reader would put there. */
function filledIn(example: string, replacements: Record<string, string>): string {
  const script = Object.entries(replacements).reduce(
    (text, [from, to]) => text.replaceAll(from, to),
    example,
  );
  if (FOREIGN.test(script)) throw new Error(`This names a server that the test did not start:\n${script}`);
  return script;
}

/** The variables and the services of a line such as `NAME=value belay serve planner`, or of its variables alone. */
export function serverIn(example: string, replacements: Record<string, string> = {}) {
  const line = filledIn(example, replacements).trim();
  const [, variables, services = ''] = /^((?:\w+=\S+ ?)*)(?:(?:npx )?belay serve(.*))?$/.exec(line) ?? [];
  if (variables === undefined) throw new Error(`This does not start a server: ${line}`);
  return { env: parse(variables.replaceAll(' ', '\n')), services: services.split(' ').filter(Boolean) };
}

/** `failed` lists commands. */
export async function inShell(project, example: string, replacements: Record<string, string> = {}, env = {}) {
  const script = filledIn(example, replacements);
  const command = `#!/bin/sh\nexec '${process.execPath}' '${BELAY}' "$@"\n`;
  writeFileSync(join(project.dir, 'belay'), command, { mode: 0o755 });
  const variables = { ...project.environment, ...env };
  const running = promisify(execFile)('bash', ['--norc', '-c', `${NOTE_FAILURES}${script}\ntrue`], {
    cwd: project.dir,
    env: { ...variables, PATH: project.dir + delimiter + variables.PATH },
  });
  running.child.stdin?.end();
  const { stdout, stderr } = await running;
  return { stdout, stderr, failed: stderr.match(/(?<=^FAILED ).*/gm) ?? [] };
}
