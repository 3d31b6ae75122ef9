import { blankSummary } from '@belay/core';
import { expect, it } from 'vitest';
import { summaryJson } from './fitting.ts';
import { eventChannel } from './public-channels.ts';

it('lets no event overtake one whose publication failed', async () => {
  const page = [0, 1, 2, 3].flatMap((seq) =>
    ['a', 'b'].map((runId) => ({ runId, seq, hash: `${runId}${seq}`, type: 'run_resumed' })),
  );
  const stored = new Set<string>();
  const failOnce = new Set(['a1']);
  const publish = async ({ id }) => {
    if (failOnce.delete(id)) throw new Error('timeout');
    stored.add(id);
  };
  const runs = { cached: async () => ({ state: { summary: { definition: 'd' } } }) };
  const channel = eventChannel({ maxBytes: 1000, publish }, runs);

  await expect(channel.deliver(page)).rejects.toThrow('timeout');
  await channel.deliver(page);
  for (const runId of ['a', 'b']) {
    expect([...stored].filter((id) => id.startsWith(runId))).toEqual([0, 1, 2, 3].map((seq) => runId + seq));
  }
});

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
