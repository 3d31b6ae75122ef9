import { expect, it, onTestFinished, vi } from 'vitest';
import { junitOf } from './junit.ts';
import { printReport } from './print-report.ts';
import { exitCodeOf, reportOf } from './report.ts';

const trial = (status, problems: string[] = []) => ({
  status,
  problems,
  findings: [],
  runIds: ['r1'],
  steps: 1,
  usd: 0,
  durationMs: 1,
});

function compared(candidate, against) {
  const evalCase: any = { agent: 'support', name: 'refunds', address: 'evals/support/a.yaml:1' };
  const played = [{ evalCase, candidate: [candidate], against: [against], passesIdle: false }];
  return reportOf(played, { against: 'main', usd: 0 });
}

it('does not pass a comparison whose other side was not graded', () => {
  const report = compared(trial('passed'), trial('error', ['The model is down.']));

  expect(exitCodeOf(report)).toBe(2);
  expect(junitOf(report)).toContain('<error message="1 trial could not be graded.">');
});

it('says when the other side failed for want of an answer', () => {
  const write = vi.spyOn(process.stdout, 'write').mockReturnValue(true);
  onTestFinished(() => write.mockRestore());

  printReport(compared(trial('passed'), trial('failed', ['The case has no answer for old_refund {}.'])));

  expect(write.mock.calls.join()).toMatch(/on the other side[^]*no answer for old_refund/);
});

it('offers no run of a skipped trial to read, since none is kept', () => {
  const xml = junitOf(compared(trial('skipped', ['Interrupted.']), trial('passed')));

  expect(xml).toContain('<skipped message="Interrupted.">');
  expect(xml).not.toContain('belay show');
});
