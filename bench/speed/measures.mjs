// Every measure by its name. Each gives rows of `{ name, value }`, with `from` for the figures behind the value, and
// with one of `atLeast`, `atMost` and `under` if a value is required.
import { agedBudgets, agedQueues, agedThread, startWithKeys, startWithQueuedRuns } from './aged.mjs';
import { embedded, fiveProcesses, governed, peerAlone, restateOnUndici } from './engines.mjs';
import { budgetFlood, hungFlood, slowFlood } from './floods.mjs';
import { sharedLedgers } from './ledgers.mjs';
import { onPostgres, tunedDbos } from './postgres.mjs';
import { slowModel } from './slow-model.mjs';
import { fullStore, storedSize } from './storage.mjs';
import { cpuOnDouble, listsOnDouble, listsOnPostgres, listsOnSqlite } from './store-load.mjs';

/** Those that a pass takes unless it is told otherwise. */
export const REQUIRED = {
  embedded: { take: embedded, peer: 'restate' },
  'five-processes': { take: fiveProcesses, peer: 'restate' },
  ledgers: { take: sharedLedgers },
  'aged-budgets': { take: agedBudgets },
  'aged-thread': { take: agedThread },
  'aged-queues': { take: agedQueues },
  'start-keys': { take: startWithKeys },
  'start-queued': { take: startWithQueuedRuns },
  'flood-slow': { take: slowFlood },
  'flood-hung': { take: hungFlood },
  'flood-budget': { take: budgetFlood },
  'cpu-double': { take: cpuOnDouble },
  'lists-sqlite': { take: listsOnSqlite },
  'lists-double': { take: listsOnDouble },
};

export const MEASURES = {
  ...REQUIRED,
  postgres: { take: onPostgres, peer: 'dbos' },
  'dbos-tuned': { take: tunedDbos, peer: 'dbos' },
  'lists-postgres': { take: listsOnPostgres },
  governed: { take: governed },
  'restate-undici': { take: restateOnUndici, peer: 'restate' },
  langgraph: { take: peerAlone('LangGraph', 'langgraph', 'fetch'), peer: 'langgraph' },
  'langgraph-undici': { take: peerAlone('LangGraph, on undici', 'langgraph', 'undici'), peer: 'langgraph' },
  'bare-loop': { take: peerAlone('Bare loop, on undici', 'bare', 'undici'), peer: 'bare' },
  'stored-size': { take: storedSize },
  'full-store': { take: fullStore },
  'slow-model': { take: slowModel },
};
