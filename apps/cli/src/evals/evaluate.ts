// `belay eval`, from its options to its exit code.
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { messageOf, named, suggest, UserError, type Bundle, type Definition } from '@belay/contracts';
import { EVALS_FOLDER, type EvalCase, type Evals } from '@belay/definitions';
import type { BelayClient } from '@belay/sdk';
import { load, tally } from '../commands/definitions.ts';
import { withLedger } from '../connection.ts';
import { readSettings } from '../runtime/settings.ts';
import { interruption } from '../signals.ts';
import { printJson, printNote } from '../terminal/output.ts';
import { clearProgress, showProgress } from '../terminal/progress-bar.ts';
import { formatUsd } from '../views/format.ts';
import { junitOf } from './junit.ts';
import { printReport } from './print-report.ts';
import { exitCodeOf } from './report.ts';
import { runSuite, type Suite, type Version } from './suite.ts';

export interface EvalOptions {
  readonly case?: string | undefined;
  readonly repeat: number;
  readonly against?: string | undefined;
  readonly concurrency: number;
  readonly maxUsd?: number | undefined;
  readonly junit?: string | undefined;
  readonly json?: boolean | undefined;
}

async function loadVersion(given: string | undefined, evals: boolean): Promise<Version & Evals> {
  const loaded = await load(given, { offline: true, evals });
  const { bundle, dir, problems, lines } = loaded;
  // A warning about the definitions, such as a tool's unset variable, is of no concern to a trial.
  const shown = lines.filter(
    (_, at) => problems[at]?.severity === 'error' || problems[at]?.file.startsWith(EVALS_FOLDER),
  );
  for (const line of [...shown, ...(loaded.notTakenIn ?? [])]) printNote(line);
  if (!bundle) throw new UserError(`No case was run: ${given ?? 'the folder'} has ${tally(problems)}.`);
  return { bundle, dir, cases: [], models: [], ...loaded.evals };
}

function chosenCases(
  { bundle, dir, cases }: Version & Evals,
  agent: string | undefined,
  words = '',
): EvalCase[] {
  const agents = bundle.definitions.map(({ name }) => name);
  if (agent !== undefined && !agents.includes(agent))
    throw new UserError(`There is no agent named ${JSON.stringify(agent)}. ${suggest(agent, agents) ?? ''}`);
  const own = cases.filter((it) => agent === undefined || it.agent === agent);
  if (own.length === 0)
    throw new UserError(
      `There are no cases in ${join(dir, EVALS_FOLDER, agent ?? '<agent>')}. Write some there, or make one with \`belay eval add <runId>\`.`,
    );
  const chosen = own.filter(({ name }) => name.includes(words));
  if (chosen.length === 0) throw new UserError(`No case has ${JSON.stringify(words)} in its name.`);
  return chosen;
}

/** A version names its children but not their versions, so they are the latest, as they would be after a rollback. */
async function publishedBundle(client: BelayClient, agent: string, version: number): Promise<Bundle> {
  const definitions: Definition[] = [(await client.readDefinition(agent, version)).definition];
  for (const { tools } of definitions) {
    for (const { connection } of tools) {
      if (connection.kind === 'agent' && !named(definitions, connection.definition))
        definitions.push((await client.readDefinition(connection.definition)).definition);
    }
  }
  const budgets = new Map(definitions.flatMap((it) => it.budgets).map((budget) => [budget.name, budget]));
  return { definitions, budgets: [...budgets.values()], alerts: [] };
}

async function otherSide(given: string, cases: readonly EvalCase[], dir: string): Promise<Suite['against']> {
  const agents = [...new Set(cases.map(({ agent }) => agent))];
  const version = /^v?(\d+)$/.exec(given)?.[1];
  if (version === undefined) {
    const other = await loadVersion(given, false);
    if (agents.some((agent) => named(other.bundle.definitions, agent))) return { ...other, name: given };
    throw new UserError(`${given} has none of the agents that these cases are for.`);
  }
  const [agent, second] = agents;
  if (agent === undefined || second !== undefined)
    throw new UserError(`A version belongs to one agent, so name it: belay eval ${agent} --against ${given}`);
  const bundle = await withLedger(({ client }) => publishedBundle(client, agent, Number(version)));
  return { bundle, dir, name: `version ${version}` };
}

function writeJunit(file: string, xml: string): void {
  try {
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, xml);
  } catch (error) {
    throw new UserError(`The JUnit report could not be written: ${messageOf(error)}.`);
  }
}

export async function evaluate(agent: string | undefined, options: EvalOptions): Promise<number> {
  const { junit, repeat, concurrency, maxUsd } = options;
  const candidate = await loadVersion(undefined, true);
  const cases = chosenCases(candidate, agent, options.case);
  const against =
    options.against === undefined ? undefined : await otherSide(options.against, cases, candidate.dir);
  // Before any money is spent, and so that an earlier report cannot pass for this one.
  if (junit !== undefined) writeJunit(junit, '');
  const report = await runSuite({
    cases,
    entries: candidate.models,
    candidate,
    against,
    repeat,
    concurrency,
    maxUsd,
    environment: process.env,
    dataDir: readSettings(process.env).dataDir,
    interrupted: interruption(),
    onProgress: (done, total, usd) =>
      showProgress(done, total, `${done} of ${total} trials, ${formatUsd(usd)}`),
  }).finally(clearProgress);
  if (options.json) printJson(report);
  else printReport(report);
  if (junit !== undefined) writeJunit(junit, junitOf(report));
  return exitCodeOf(report);
}
