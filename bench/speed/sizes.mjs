/** The sizes that the figures are taken at. */
export const FULL = {
  clients: 64,
  /** V8 takes this long to optimise the larger engines. */
  warmUpSeconds: 15,
  seconds: 8,
  /** How often each of two subjects is measured, in turns. */
  turns: 4,
  loadSeconds: 60,
  longRunMs: 10_000,
  longRuns: 200,
  warmUpRunsPerLedger: 400,
  budgetCalls: 23_000,
  threadTurns: 340,
  turnsTimed: 20,
  runsPerQueue: 4000,
  keys: 10_000,
  queuedRuns: 30_000,
  slowRuns: 5000,
  /** Over twice as many as a worker has slots. */
  stuckRuns: 600,
  endedRuns: 100_000,
  waitingRuns: 10_000,
  steps: [200, 400],
  streamingRuns: [250, 2000],
};

/** Enough to show that every measure works. Its figures mean nothing. */
export const SMOKE = {
  clients: 4,
  warmUpSeconds: 0.3,
  seconds: 0.3,
  turns: 1,
  loadSeconds: 0.3,
  longRunMs: 1200,
  longRuns: 4,
  warmUpRunsPerLedger: 2,
  budgetCalls: 20,
  threadTurns: 12,
  turnsTimed: 2,
  runsPerQueue: 4,
  keys: 10,
  queuedRuns: 10,
  slowRuns: 20,
  stuckRuns: 20,
  endedRuns: 20,
  waitingRuns: 5,
  steps: [5],
  streamingRuns: [1],
};
