import { existsSync, statSync } from 'node:fs';
import { isAbsolute, join, relative, resolve } from 'node:path';
import type { Command } from 'commander';
import { trafficShare, UserError } from '@belay/contracts';
import type { LoadOptions, LoadResult, Problem } from '@belay/definitions';
import { addCommand, checked, type JsonOption } from '../command.ts';
import { withLedger, withLedgerOnAnyStore } from '../connection.ts';
import { EXIT, NegativeResult } from '../exit.ts';
import { secretPaths } from '../runtime/secret-paths.ts';
import { readSettings } from '../runtime/settings.ts';
import { print, printJson, printNote } from '../terminal/output.ts';
import { safeLine } from '../terminal/safe-text.ts';
import { printTable } from '../terminal/table.ts';
import { count } from '../views/format.ts';

interface Loaded extends LoadResult {
  readonly dir: string;
  /** Each problem on one line, with a path that leads to its file from the working folder. */
  readonly lines: string[];
}

export const DIR_HELP =
  'the definitions folder, or a folder that holds definitions/ (default: BELAY_DEFINITIONS)';

export function addCheck(program: Command): void {
  addCommand(program, 'check', 'report every mistake in a definitions folder')
    .argument('[dir]', DIR_HELP)
    .action(check);
}

export function addPublish(program: Command): void {
  addCommand(program, 'publish', 'make a new version of each definition that changed')
    .argument('[dir]', DIR_HELP)
    .option('--traffic <percent>', 'roll each new version out to this share of new threads')
    .option('--force', 'publish even what was rolled back')
    .action(publish);
  addCommand(program, 'retire', 'stop the triggers of a definition, and take no new runs of it')
    .argument('<definition>')
    .action(retire);
}

async function check(given: string | undefined, { json }: JsonOption): Promise<void> {
  const { dir, bundle, problems, lines } = await load(given, { evals: true });
  if (!bundle) process.exitCode = EXIT.negative;
  const definitions = bundle?.definitions.map(({ name }) => name) ?? [];
  if (json) return printJson({ ok: bundle !== undefined, dir, definitions, problems });
  for (const line of lines) print(line);
  const what = bundle ? `Checked ${count(definitions.length, 'definition')}` : 'Checked the folder';
  print(`${what}: ${tally(problems)}.`);
}

async function publish(
  given: string | undefined,
  { json, force, ...options }: JsonOption & { traffic?: string; force?: boolean },
): Promise<void> {
  const traffic =
    options.traffic === undefined
      ? undefined
      : checked('traffic', trafficShare, Number(options.traffic.replace(/%$/, '')));
  const { dir, bundle, problems, lines, pin } = await load(given);
  for (const line of lines) printNote(line);
  if (!bundle) throw new NegativeResult(`Nothing was published: the folder has ${tally(problems)}.`);
  const published = await withLedgerOnAnyStore(({ client }) => client.publish(bundle, { traffic, force }));
  // Only now, or a server that watches the folder would publish what was just refused.
  await pin?.();
  const settings = readSettings(process.env);
  if (dir === settings.definitionsDir && existsSync(settings.dataDir)) {
    (await import('../runtime/last-folder.ts')).writeLastFolder(settings, bundle);
  }
  if (json) return printJson(published);
  const rows = published.definitions.map(({ name, version, changed, candidate }) => [
    name,
    String(version),
    (changed ? 'published' : 'unchanged') + (candidate ? `, for ${candidate.traffic}% of new threads` : ''),
  ]);
  printTable(['DEFINITION', 'VERSION', 'RESULT'], rows, 'The folder has no definitions.');
  if (traffic !== undefined && !published.definitions.some(({ candidate }) => candidate))
    printNote(
      'No rollout began: that takes a change to an agent that is live. A server publishes edits to its own folder at once, so edit a copy.',
    );
}

async function retire(name: string, { json }: JsonOption): Promise<void> {
  const retired = await withLedger(({ client }) => client.retireDefinition(name));
  if (json) printJson(retired);
  else print(safeLine(`Retired ${name}. Its open runs finish, and \`belay publish\` brings it back.`));
}

export async function load(
  given: string | undefined,
  { evals, offline }: Pick<LoadOptions, 'evals' | 'offline'> = {},
): Promise<Loaded> {
  const settings = readSettings(process.env);
  const dir = locate(given ?? settings.definitionsDir);
  const { formatProblem, loadFolder } = await import('../folder-reading.ts');
  const projections = offline ? undefined : { secrets: secretPaths(settings) };
  const loaded = await loadFolder(dir, {
    environment: process.env,
    askServers: !offline,
    offline,
    evals,
    projections,
  });
  const lines = loaded.problems.map((problem) => {
    const file = problem.file === '.' ? problem.file : shortPath(join(dir, problem.file));
    return safeLine(formatProblem({ ...problem, file }));
  });
  return { ...loaded, dir, lines };
}

function locate(given: string): string {
  const dir = resolve(given);
  if (!isFolder(dir))
    throw new UserError(`There is no definitions folder at ${dir}; \`belay init\` makes one.`);
  const hasSettings = ['yaml', 'yml', 'json'].some((ending) => existsSync(join(dir, `belay.${ending}`)));
  const inner = join(dir, 'definitions');
  return !hasSettings && isFolder(inner) ? inner : dir;
}

function isFolder(path: string): boolean {
  return existsSync(path) && statSync(path).isDirectory();
}

function shortPath(path: string): string {
  const fromHere = relative('.', path);
  return fromHere.startsWith('..') || isAbsolute(fromHere) ? path : fromHere;
}

export function tally(problems: readonly Problem[]): string {
  const errors = problems.filter(({ severity }) => severity === 'error').length;
  const warnings = problems.length - errors;
  return (
    (errors > 0 ? count(errors, 'error') : 'no errors') +
    (warnings > 0 ? `, ${count(warnings, 'warning')}` : '')
  );
}
