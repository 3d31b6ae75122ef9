import { blankSummary } from '@belay/core';
import { expect, it } from 'vitest';
import { summaryJson } from './fitting.ts';

it.each([
  [{ outcome: '\0'.repeat(9000), output: { kept: true } }, { output: { kept: true } }],
  [
    { outcome: 'Done.', output: 'x'.repeat(9000), metadata: { kept: true } },
    { outcome: 'Done.', output: null, metadata: { kept: true } },
  ],
  [
    { outcome: 'Done.', unmet: ['x'.repeat(9000)] },
    { outcome: 'Done.', unmet: [] },
  ],
])('cuts a summary to fit, and keeps what it can (%#)', (fields, kept) => {
  const json = summaryJson({ ...blankSummary('r', 1), ...fields }, 4096);
  expect(Buffer.byteLength(json)).toBeLessThanOrEqual(4096);
  expect(JSON.parse(json)).toMatchObject({ runId: 'r', truncated: true, ...kept });
});
