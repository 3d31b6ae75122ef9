import { print } from '../terminal/output.ts';
import { safeLine } from '../terminal/safe-text.ts';
import { paint } from '../terminal/style.ts';
import { printTable } from '../terminal/table.ts';
import { count, formatUsd } from '../views/format.ts';
import {
  tallyOf,
  type CaseResult,
  type Comparison,
  type EvalReport,
  type SideResult,
  type SideSummary,
} from './report.ts';
import type { Trial } from './trial.ts';

const SHOWN_TRIALS = 3;
const TONES = { better: 'green', worse: 'red', 'cannot tell': 'yellow' } as const;

function scoreOf(side: SideResult | undefined): string {
  if (side === undefined) return '-';
  const { passes, trials } = tallyOf(side);
  const ungraded = side.trials.length - trials;
  return `${passes}/${trials}${ungraded > 0 ? ` (${ungraded} not graded)` : ''}`;
}

function notesOf({ passesDoingNothing, trials }: CaseResult): string {
  const isJudged = trials.some(({ findings }) => findings.some(({ modelLabelled }) => modelLabelled));
  return [isJudged && 'model-labelled', passesDoingNothing && 'passes by doing nothing']
    .filter(Boolean)
    .join(', ');
}

function estimateText({ passK, intervals }: Pick<SideSummary, 'passK' | 'intervals'>, index: number): string {
  const [value, interval] = [passK[index], intervals[index]];
  if (value === undefined || interval === undefined) return '-';
  return `${value.toFixed(3)} (${interval.map((end) => end.toFixed(3)).join(' to ')})`;
}

export function howToRead({ status, runIds }: Trial): string[] {
  // Its store was not kept.
  if (status === 'skipped') return [];
  return runIds.map((runId) => `belay show ${runId}`);
}

/** Trials that went wrong in the same words are shown once. */
function printProblems({ agent, name, at }: CaseResult, trials: readonly Trial[], side: string): void {
  const wrong = trials.filter(({ status }) => status === 'failed' || status === 'error');
  const distinct = new Map(wrong.map((trial) => [trial.problems.join(), trial]));
  for (const trial of [...distinct.values()].slice(0, SHOWN_TRIALS)) {
    const label = trial.status === 'failed' ? paint('red', 'Failed') : paint('yellow', 'Error');
    const details = [...trial.problems, ...howToRead(trial)].map((line) => `  ${safeLine(line)}`);
    print(`${label}${safeLine(`${side}: ${agent}: ${name} (${at})`)}`, ...details, '');
  }
}

function printComparison({ verdict, p, pairs, candidate, against, with: name }: Comparison): void {
  const sides = [candidate, against];
  const rows = [
    ...candidate.passK.map((_, index) => [
      `pass^${index + 1}`,
      ...sides.map((it) => estimateText(it, index)),
    ]),
    ['steps a trial', ...sides.map(({ steps }) => steps?.toFixed(1) ?? '-')],
    ['cost a trial', ...sides.map(({ usd }) => formatUsd(usd))],
  ];
  if (pairs > 0) printTable(['', 'THIS FOLDER', 'AGAINST'], rows, '');
  const chance = p < 0.001 ? 'p < 0.001' : `p = ${p.toFixed(3)}`;
  const hint =
    verdict === 'cannot tell' ? ' More cases, or a higher --repeat, can show a smaller difference.' : '';
  print(
    '',
    `Against ${safeLine(name)}: ${paint(TONES[verdict], verdict)} (${chance}, ${count(pairs, 'case')}).${hint}`,
  );
}

export function printReport(report: EvalReport): void {
  const { results, comparison, errors, skipped } = report;
  for (const result of results) {
    printProblems(result, result.trials, '');
    // A side that lost for want of an answer or a decision makes the folder look better than it is.
    const cutShort = result.against?.trials.filter(({ findings }) => findings.length === 0);
    printProblems(result, cutShort ?? [], ' on the other side');
  }
  const paired = (cell: string): string[] => (comparison ? [cell] : []);
  printTable(
    ['AGENT', 'CASE', 'PASSED', ...paired('AGAINST'), ''],
    results.map((it) => [it.agent, it.name, scoreOf(it), ...paired(scoreOf(it.against)), notesOf(it)]),
    '',
  );
  print('');
  if (comparison) printComparison(comparison);
  else for (const index of report.passK.keys()) print(`pass^${index + 1}  ${estimateText(report, index)}`);

  const idle = results.filter(({ passesDoingNothing }) => passesDoingNothing).length;
  const unknown = results.filter(({ passesDoingNothing }) => passesDoingNothing === null).length;
  const failing = results.filter(({ failed }) => failed > 0).length;
  print(
    `${count(report.cases, 'case')}, ${count(report.trials, 'trial')}, ${formatUsd(report.usd)}: ${count(failing, 'case')} failed.`,
    `An agent that does nothing would pass ${count(idle, 'case')}${unknown > 0 ? `, and ${unknown} could not be tried` : ''}.`,
  );
  if (errors > 0) print(`${count(errors, 'trial')} had an error, and so neither passed nor failed.`);
  const stopped = results
    .flatMap((it) => [...it.trials, ...(it.against?.trials ?? [])])
    .find((it) => it.status === 'skipped');
  if (stopped) print(safeLine(`Skipped ${count(skipped, 'trial')}. ${stopped.problems.join(' ')}`));
}
