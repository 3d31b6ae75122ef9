// The report as JUnit XML: a suite for each agent, and a test for each case.
import { safeText } from '../terminal/safe-text.ts';
import { count } from '../views/format.ts';
import { howToRead } from './print-report.ts';
import type { CaseResult, Comparison, EvalReport } from './report.ts';

interface Test {
  readonly name: string;
  readonly seconds: number;
  readonly problem?:
    | { readonly tag: 'failure' | 'error' | 'skipped'; readonly lines: readonly string[] }
    | undefined;
}

/** The worst comes first. */
const TAGS = [
  ['failed', 'failure'],
  ['error', 'error'],
  ['skipped', 'skipped'],
] as const;

function escaped(text: string): string {
  const legal = safeText(text.toWellFormed()).replace(/[\uFFFE\uFFFF]/g, '\uFFFD');
  return legal.replace(/[&<>"]/g, (mark) => `&#${mark.charCodeAt(0)};`);
}

function testOf({ name, at, trials }: CaseResult): Test {
  const seconds = trials.reduce((sum, { durationMs }) => sum + durationMs, 0) / 1000;
  for (const [status, tag] of TAGS) {
    const such = trials.filter((trial) => trial.status === status);
    const lines = [
      ...such.flatMap((it) => [...it.problems, ...howToRead(it)]),
      `${such.length} of ${trials.length} trials, at ${at}`,
    ];
    if (such.length > 0) return { name, seconds, problem: { tag, lines } };
  }
  return { name, seconds };
}

/** As with the exit code, it passes only if every trial of both sides was graded. */
function comparisonTest({ verdict, p, with: name }: Comparison, ungraded: number): Test {
  const test = { name: `is not worse than ${name}`, seconds: 0 };
  if (verdict === 'worse')
    return { ...test, problem: { tag: 'failure', lines: [`Worse than ${name} (p = ${p.toPrecision(2)}).`] } };
  if (ungraded === 0) return test;
  return { ...test, problem: { tag: 'error', lines: [`${count(ungraded, 'trial')} could not be graded.`] } };
}

function suiteXml(suite: string, tests: readonly Test[]): string[] {
  const countOf = (tag: string): number => tests.filter(({ problem }) => problem?.tag === tag).length;
  const counts = `tests="${tests.length}" failures="${countOf('failure')}" errors="${countOf('error')}" skipped="${countOf('skipped')}"`;
  const cases = tests.map(({ name, seconds, problem }) => {
    const start = `    <testcase classname="${escaped(suite)}" name="${escaped(name)}" time="${seconds}"`;
    if (problem === undefined) return `${start}/>`;
    const { tag, lines } = problem;
    return `${start}><${tag} message="${escaped(lines[0] ?? '')}">${escaped(lines.join('\n'))}</${tag}></testcase>`;
  });
  return [`  <testsuite name="${escaped(suite)}" ${counts}>`, ...cases, '  </testsuite>'];
}

export function junitOf({ results, comparison, errors, skipped }: EvalReport): string {
  const agents = [...new Set(results.map(({ agent }) => agent))];
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    '<testsuites name="belay eval">',
    ...agents.flatMap((agent) => suiteXml(agent, results.filter((it) => it.agent === agent).map(testOf))),
    ...(comparison ? suiteXml('comparison', [comparisonTest(comparison, errors + skipped)]) : []),
    '</testsuites>\n',
  ].join('\n');
}
