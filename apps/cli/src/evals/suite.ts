// Plays every trial of one command.
import { setMaxListeners } from 'node:events';
import { named, UserError, type Bundle, type Environment, type ModelConfig } from '@belay/contracts';
import { createModuleLoader, EVAL_LIMITS, type EvalCase } from '@belay/definitions';
import { createModels, type Models } from '@belay/models';
import { Cast } from './cast.ts';
import { grade, type Ending } from './grade.ts';
import { keepTrial, pruneKeptTrials } from './kept-trials.ts';
import { reportOf, type CaseTrials, type EvalReport } from './report.ts';
import { Spending } from './spending.ts';
import { TrialError } from './trial-error.ts';
import { runTrial, type Side, type Stage, type Trial } from './trial.ts';

export interface Version {
  readonly bundle: Bundle;
  readonly dir: string;
}

export interface Suite {
  readonly cases: readonly EvalCase[];
  /** For the judge and the customer. */
  readonly entries: readonly ModelConfig[];
  readonly candidate: Version;
  readonly against?: (Version & { readonly name: string }) | undefined;
  readonly repeat: number;
  readonly concurrency: number;
  readonly maxUsd?: number | undefined;
  readonly environment: Environment;
  /** The project's, where trials that do not pass are kept. */
  readonly dataDir: string;
  readonly interrupted: AbortSignal;
  readonly onProgress: (done: number, total: number, usd: number | null) => void;
}

interface Progress extends CaseTrials {
  readonly candidate: Trial[];
  readonly against: Trial[];
  idle?: Ending | undefined;
  passesIdle: boolean | null;
}

/** After a fault, it starts no more, and throws only once those under way have cleaned up. */
async function inParallel<Job>(
  jobs: readonly Job[],
  most: number,
  run: (job: Job) => Promise<void>,
): Promise<void> {
  const left = [...jobs];
  const work = async (): Promise<void> => {
    for (let job = left.shift(); job !== undefined; job = left.shift()) await run(job);
  };
  const workers = Array.from({ length: most }, () => work().finally(() => left.splice(0)));
  await Promise.allSettled(workers);
  await Promise.all(workers);
}

async function passesIdle({ evalCase, idle }: Progress, { cast }: Stage): Promise<boolean | null> {
  if (idle === undefined) return null;
  try {
    return (await grade(evalCase, idle, cast)).every(({ passed }) => passed);
  } catch (error) {
    if (error instanceof TrialError) return null;
    throw error;
  }
}

async function playAll(suite: Suite, sides: Sides, stage: Stage, spending: Spending): Promise<CaseTrials[]> {
  const all = suite.cases.map((evalCase): Progress => ({
    evalCase,
    candidate: [],
    against: [],
    passesIdle: null,
  }));
  const round = all.flatMap((progress) => {
    const own = { progress, side: sides.candidate, trials: progress.candidate };
    const { against } = sides;
    const isPaired = against && named(against.bundle.definitions, progress.evalCase.agent);
    return isPaired ? [own, { progress, side: against, trials: progress.against }] : [own];
  });
  // Round by round, with the two sides together, so that an outage or a stop falls on both alike.
  const jobs = Array.from({ length: suite.repeat }, () => round).flat();
  let done = 0;
  suite.onProgress(done, jobs.length, 0);
  await inParallel(jobs, suite.concurrency, async ({ progress, side, trials }) => {
    const { trial, idle } = await runTrial(progress.evalCase, side, stage);
    trials.push(trial);
    if (side === sides.candidate) progress.idle ??= idle;
    suite.onProgress(++done, jobs.length, spending.usd);
  });
  await inParallel(all, suite.concurrency, async (progress) => {
    progress.passesIdle = await passesIdle(progress, stage);
  });
  return all;
}

interface Sides {
  readonly candidate: Side;
  readonly against: Side | undefined;
}

function checkSize({ cases, repeat }: Suite): void {
  if (repeat > EVAL_LIMITS.repeat) throw new UserError(`--repeat may be at most ${EVAL_LIMITS.repeat}.`);
  if (cases.length * repeat > EVAL_LIMITS.trials)
    throw new UserError(
      `That makes ${cases.length * repeat} trials, and the limit is ${EVAL_LIMITS.trials}. Name an agent, or lower --repeat.`,
    );
}

export async function runSuite(suite: Suite): Promise<EvalReport> {
  checkSize(suite);
  const { environment, dataDir, interrupted } = suite;
  const spending = new Spending(suite.maxUsd);
  const opened: Models[] = [];
  const sideOf = ({ bundle, dir }: Version): Side => {
    const models = createModels({ environment, importModule: createModuleLoader(dir) });
    opened.push(models);
    return { bundle, dir, models: spending.metered(models) };
  };
  const sides = { candidate: sideOf(suite.candidate), against: suite.against && sideOf(suite.against) };
  const stop = new AbortController();
  const { signal } = stop;
  setMaxListeners(0, signal);
  const interrupt = (): void => stop.abort('The command was interrupted.');
  if (interrupted.aborted) interrupt();
  interrupted.addEventListener('abort', interrupt);
  spending.exhausted.addEventListener('abort', () => stop.abort(spending.exhausted.reason));
  const stage: Stage = {
    cast: new Cast(sides.candidate.models, suite.entries, signal),
    environment,
    signal,
    keep: (trialDir, runIds) => keepTrial(dataDir, trialDir, runIds),
  };
  await pruneKeptTrials(dataDir, EVAL_LIMITS.keptTrials);
  try {
    const played = await playAll(suite, sides, stage, spending);
    return reportOf(played, { against: suite.against?.name, usd: spending.usd });
  } finally {
    await Promise.all(opened.map((models) => models.close()));
  }
}
