// One trial: a case, played once through a whole runtime on a store of its own. So no budget, note or
// `concurrency` of one trial reaches another.
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { formatDuration, RefusedError, type Bundle, type Environment } from '@belay/contracts';
import { spent, type RunState } from '@belay/core';
import { EVAL_LIMITS, type EvalCase } from '@belay/definitions';
import type { Models } from '@belay/models';
import { readSettings } from '../runtime/settings.ts';
import { startRuntime, type Runtime } from '../runtime/start.ts';
import { Answers } from './answers.ts';
import type { Cast } from './cast.ts';
import { describeFinding, grade, withNothingDone, type Ending, type Finding } from './grade.ts';
import { transcriptOf } from './transcript.ts';
import { TrialError } from './trial-error.ts';
import { TrialThread } from './trial-thread.ts';

/** The definitions that are tried. */
export interface Side {
  readonly bundle: Bundle;
  /** Where their code is. */
  readonly dir: string;
  readonly models: Models;
}

export interface Stage {
  readonly cast: Cast;
  readonly environment: Environment;
  /** Stops all trials. Its reason is a sentence. */
  readonly signal: AbortSignal;
  /** Copies the store of a trial that did not pass. */
  readonly keep: (dataDir: string, runIds: readonly string[]) => Promise<void>;
}

interface Verdict {
  readonly status: 'passed' | 'failed' | 'error' | 'skipped';
  /** Why it did not pass, in sentences. */
  readonly problems: readonly string[];
  readonly findings: readonly Finding[];
}

export interface Trial extends Verdict {
  /** Of its turns, which `belay show` finds if it failed or had an error. */
  readonly runIds: readonly string[];
  /** The agent's model calls and their cost, with those of its children. */
  readonly steps: number;
  readonly usd: number | null;
  readonly durationMs: number;
}

export interface Played {
  readonly trial: Trial;
  /** What an agent that does nothing would have left. Absent if the trial had no end to compare it with. */
  readonly idle?: Ending | undefined;
}

const SERVICES = ['ledger', 'planner', 'guard', 'tool-executor'] as const;
const DELIVERED = 204;

/** A run would wait out an outage until its time-out, and a trial gives up after the usual attempts. */
function impatient({ definitions, budgets, roles }: Bundle): Bundle {
  const brief = <Part extends object>(part: Part): Part => ({ ...part, untilTimeout: undefined });
  const changed = definitions.map((it) => ({
    ...it,
    models: it.models.map(brief),
    tools: it.tools.map(brief),
  }));
  return { definitions: changed, budgets, roles, alerts: [] };
}

function start(side: Side, answers: Answers, dataDir: string, environment: Environment): Promise<Runtime> {
  // No other setting is passed on, so the project's store and NATS are out of reach.
  const settings = readSettings({
    BELAY_DEFINITIONS: side.dir,
    BELAY_DATA: dataDir,
    BELAY_DRAIN: '0s',
    BELAY_UNSANDBOXED: environment['BELAY_UNSANDBOXED'],
    BELAY_LOG_LEVEL: environment['BELAY_LOG_LEVEL'],
  });
  return startRuntime({
    settings,
    environment: { ...environment, OTEL_SDK_DISABLED: 'true' },
    services: SERVICES,
    mode: 'run',
    throwaway: true,
    bundle: impatient(answers.routed(side.bundle)),
    outside: {
      createModels: () => side.models,
      createTools: (options) => answers.tools(options),
      sendWebhook: () => Promise.resolve(DELIVERED),
    },
  });
}

/** A reply that came empty or cut off is also the model's fault, but it is the agent's result. */
function lackedReply({ summary: { fault, status, unmet }, model }: RunState): boolean {
  const isTimedOut = status === 'stopped' && !unmet.includes('a complete answer');
  return fault === 'model' && (isTimedOut || model.error !== undefined);
}

function throwIfNotGradable(runs: readonly RunState[]): void {
  const broken = runs.find((run) => run.summary.fault === 'runtime' || lackedReply(run));
  if (broken) throw new TrialError(broken.summary.outcome ?? 'A run failed.');
}

/** Gives what the case lacked, if that ended the conversation. */
async function converse(
  evalCase: EvalCase,
  thread: TrialThread,
  answers: Answers,
  cast: Cast,
): Promise<string[]> {
  const { turns, customer } = evalCase;
  for (let index = 0; index < turns.length + (customer?.maxTurns ?? 0); index++) {
    const turn = turns[index] ?? (customer && (await cast.customer(customer, transcriptOf(thread.turns))));
    if (turn === undefined) break;
    const undecided = await thread.take(turn);
    // A script or a model may well break on the error that stood in for an answer.
    if (answers.missing.size > 0) return [...answers.missing];
    throwIfNotGradable(thread.runs);
    if (undecided) {
      const field = undecided.kind === 'confirm' ? 'confirmations' : 'approvals';
      return [`${undecided.tool} waits for a person, and the case sets no \`${field}\`: ${undecided.reason}`];
    }
    const status = thread.turns.at(-1)?.summary.status;
    // An outside agent goes on after a refusal.
    if (status !== 'completed' && typeof turn === 'string') break;
  }
  return [];
}

async function play(
  evalCase: EvalCase,
  thread: TrialThread,
  answers: Answers,
  cast: Cast,
): Promise<Verdict & Pick<Played, 'idle'>> {
  const lacks = await converse(evalCase, thread, answers, cast);
  const last = thread.turns.at(-1);
  if (last === undefined)
    throw new TrialError('The model that plays the customer ended before its first message.');
  const { status, outcome } = last.summary;
  const ending = { status, outcome, scope: await thread.scopeAt(last), lines: transcriptOf(thread.turns) };
  const findings = lacks.length > 0 ? [] : await grade(evalCase, ending, cast);
  const problems = [...lacks, ...findings.filter(({ passed }) => !passed).map(describeFinding)];
  return {
    status: problems.length > 0 ? 'failed' : 'passed',
    problems,
    findings,
    idle: withNothingDone(ending, last),
  };
}

function because(status: Verdict['status'], problem: string): Verdict {
  return { status, problems: [problem], findings: [] };
}

function ungraded(error: unknown, stop: AbortSignal, timeLimit: AbortSignal): Verdict {
  if (stop.aborted) return because('skipped', String(stop.reason));
  if (timeLimit.aborted)
    return because('error', `The trial took more than ${formatDuration(EVAL_LIMITS.trialMs)}.`);
  if (error instanceof TrialError || error instanceof RefusedError) return because('error', error.message);
  throw error;
}

function costOf(thread: TrialThread): Pick<Trial, 'runIds' | 'steps' | 'usd'> {
  // A turn's cost includes its children's.
  const costs = thread.turns.map((turn) => spent(turn).usd);
  return {
    runIds: thread.turns.map(({ summary }) => summary.runId),
    steps: thread.runs.reduce((sum, { step, undo }) => sum + (undo ? 0 : step), 0),
    usd: costs.includes(null) ? null : costs.reduce((sum: number, usd) => sum + (usd ?? 0), 0),
  };
}

export async function runTrial(evalCase: EvalCase, side: Side, stage: Stage): Promise<Played> {
  const { cast, environment, signal, keep } = stage;
  if (signal.aborted)
    return {
      trial: { ...because('skipped', String(signal.reason)), runIds: [], steps: 0, usd: 0, durationMs: 0 },
    };
  const startedAt = performance.now();
  const dataDir = await mkdtemp(join(tmpdir(), 'belay-trial-'));
  try {
    const answers = new Answers(evalCase);
    const runtime = await start(side, answers, dataDir, environment);
    const timeLimit = AbortSignal.timeout(EVAL_LIMITS.trialMs);
    const thread = new TrialThread(evalCase, runtime.platform, AbortSignal.any([signal, timeLimit]));
    const { idle, ...verdict }: Awaited<ReturnType<typeof play>> = await play(evalCase, thread, answers, cast)
      .catch((error: unknown) => ungraded(error, signal, timeLimit))
      .finally(() => thread.cancelRest().finally(() => runtime.stop()));
    const runIds = thread.runs.map(({ summary }) => summary.runId);
    if (verdict.status === 'failed' || verdict.status === 'error') await keep(dataDir, runIds);
    return {
      trial: { ...verdict, ...costOf(thread), durationMs: Math.round(performance.now() - startedAt) },
      idle,
    };
  } finally {
    await rm(dataDir, { recursive: true, force: true });
  }
}
