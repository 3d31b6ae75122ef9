import { expect, it } from 'vitest';
import { Findings } from './report.ts';

it('says how many flaws it leaves out', () => {
  const findings = new Findings();
  for (let line = 1; line <= 107; line++) findings.add(`line ${line}`, 'is not JSON');
  const { flaws } = findings.conclude(undefined, { events: 0, unsealed: 0, seals: 0, pinned: false });
  expect(flaws.slice(100)).toEqual([{ where: 'elsewhere', what: '7 more flaws are not listed' }]);
});
