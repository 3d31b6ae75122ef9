import type { ErasureState } from '@belay/core';

const ORIGINS_NAMED = 20;

const ALWAYS = [
  'Backups of the store, of the data folder and of NATS, and exports that were handed out.',
  'What model providers and the systems behind tools have received.',
  'Logs, traces, and what the receivers of events, outcomes and alerts have kept.',
  "What other people's runs have read of these, such as a shared note or a turn of a shared thread.",
];

const PLAIN_NAMES =
  'What an earlier release stored without a key: run ids and stream names, which seals hold and which are plain hashes of intent ids, threads, keys and large values; and the keys in budgets.';

/** What an erasure cannot reach. */
export function remainingAfter({
  origins,
  plainNames,
  unfreed,
}: Pick<ErasureState, 'origins' | 'plainNames' | 'unfreed'>): string[] {
  const named = origins.slice(0, ORIGINS_NAMED).join(', ');
  const more = origins.length > ORIGINS_NAMED ? ` and ${origins.length - ORIGINS_NAMED} more` : '';
  return [
    ...(origins.length > 0
      ? [`The runs that these came from, which may hold the same words: ${named}${more}.`]
      : []),
    ...(plainNames ? [PLAIN_NAMES] : []),
    ...ALWAYS,
    ...unfreed,
  ];
}
