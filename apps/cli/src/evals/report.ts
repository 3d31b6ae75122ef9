// What a command's trials come to. `--json` prints this.
import type { EvalCase } from '@belay/definitions';
import { compareInPairs, passK, type Estimate, type PairedTest, type Tally } from '@belay/evidence/trials';
import { EXIT } from '../exit.ts';
import type { Trial } from './trial.ts';

export interface CaseTrials {
  readonly evalCase: EvalCase;
  readonly candidate: readonly Trial[];
  readonly against: readonly Trial[];
  readonly passesIdle: boolean | null;
}

export interface SideResult {
  readonly passed: number;
  readonly failed: number;
  readonly trials: readonly Trial[];
}

export interface CaseResult extends SideResult {
  readonly agent: string;
  readonly name: string;
  /** `file:line`, from the definitions folder. */
  readonly at: string;
  /** Null where that could not be found out. */
  readonly passesDoingNothing: boolean | null;
  /** Absent without a comparison, or where the other side lacks the agent. */
  readonly against?: SideResult | undefined;
}

/** Over the cases that were graded on both sides. Cost and steps are the agent's, for one trial. */
export interface SideSummary {
  readonly passK: readonly number[];
  readonly intervals: readonly Estimate['interval'][];
  readonly usd: number | null;
  readonly steps: number | null;
}

export interface Comparison extends PairedTest {
  /** The folder or version, as it was given. */
  readonly with: string;
  readonly pairs: number;
  readonly candidate: SideSummary;
  readonly against: SideSummary;
}

export interface EvalReport extends Pick<SideSummary, 'passK' | 'intervals'> {
  readonly cases: number;
  /** The candidate's, graded or not. */
  readonly trials: number;
  readonly comparison: Comparison | null;
  /** Trials of either side that were not graded. */
  readonly errors: number;
  readonly skipped: number;
  /** Of every model call. */
  readonly usd: number | null;
  readonly results: readonly CaseResult[];
}

const countOf = (trials: readonly Trial[], wanted: Trial['status']): number =>
  trials.filter(({ status }) => status === wanted).length;

function sideResult(trials: readonly Trial[]): SideResult {
  return { passed: countOf(trials, 'passed'), failed: countOf(trials, 'failed'), trials };
}

export function tallyOf({ passed, failed }: SideResult): Tally {
  return { passes: passed, trials: passed + failed };
}

function estimatesOf(sides: readonly SideResult[]): Pick<SideSummary, 'passK' | 'intervals'> {
  const estimates = passK(sides.map(tallyOf));
  return { passK: estimates.map(({ value }) => value), intervals: estimates.map(({ interval }) => interval) };
}

function meanOf(values: readonly (number | null)[]): number | null {
  if (values.length === 0 || values.includes(null)) return null;
  return values.reduce((sum: number, value) => sum + (value ?? 0), 0) / values.length;
}

function summaryOf(sides: readonly SideResult[]): SideSummary {
  // Case by case, so that a long case weighs the same on both sides, however many of its trials had errors.
  const mean = (field: 'usd' | 'steps'): number | null =>
    meanOf(
      sides.map(({ trials }) =>
        meanOf(
          trials.filter(({ status }) => status === 'passed' || status === 'failed').map((it) => it[field]),
        ),
      ),
    );
  return { ...estimatesOf(sides), usd: mean('usd'), steps: mean('steps') };
}

function compare(results: readonly CaseResult[], name: string): Comparison {
  const pairs = results
    .flatMap((candidate) => (candidate.against ? { candidate, against: candidate.against } : []))
    .filter(({ candidate, against }) => tallyOf(candidate).trials > 0 && tallyOf(against).trials > 0);
  return {
    ...compareInPairs(
      pairs.map((it) => ({ candidate: tallyOf(it.candidate), against: tallyOf(it.against) })),
    ),
    with: name,
    pairs: pairs.length,
    candidate: summaryOf(pairs.map(({ candidate }) => candidate)),
    against: summaryOf(pairs.map(({ against }) => against)),
  };
}

export function reportOf(
  played: readonly CaseTrials[],
  { against: name, usd }: { against: string | undefined; usd: number | null },
): EvalReport {
  const results = played.map(({ evalCase, candidate, against, passesIdle }): CaseResult => ({
    agent: evalCase.agent,
    name: evalCase.name,
    at: evalCase.address,
    passesDoingNothing: passesIdle,
    ...sideResult(candidate),
    against: against.length > 0 ? sideResult(against) : undefined,
  }));
  const all = played.flatMap(({ candidate, against }) => [...candidate, ...against]);
  return {
    cases: results.length,
    trials: results.reduce((sum, { trials }) => sum + trials.length, 0),
    ...estimatesOf(results),
    comparison: name === undefined ? null : compare(results, name),
    errors: countOf(all, 'error'),
    skipped: countOf(all, 'skipped'),
    usd,
    results,
  };
}

/** A command that could not grade every trial has proved nothing, and so never gives 0. */
export function exitCodeOf({ comparison, results, errors, skipped }: EvalReport): number {
  const isNegative = comparison ? comparison.verdict === 'worse' : results.some(({ failed }) => failed > 0);
  if (isNegative) return EXIT.negative;
  return errors + skipped > 0 ? EXIT.badInput : EXIT.success;
}
