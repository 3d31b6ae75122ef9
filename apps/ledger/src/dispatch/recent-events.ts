import type { Announcement, RunEvent, Task } from '@belay/contracts';
import type { LoadedRun } from '../runs/runs.ts';

/** The first event of each worker's report. A worker has folded what came before its own last report. */
const REPORT_STARTS_WITH: Partial<Record<Task['kind'], RunEvent['type']>> = {
  plan_requested: 'model_selected',
  check_requested: 'permission_check',
};

/** The events that a worker lacks if it did the run's last task of this kind. */
export function tailFor({ kind }: Task, { recent, bytes }: LoadedRun): Announcement['tail'] {
  const type = REPORT_STARTS_WITH[kind];
  if (type === undefined) return undefined;
  const report = recent.findLastIndex((it, index) => it.type === type && recent[index - 1]?.type !== type);
  return { events: recent.slice(Math.max(0, report)), streamBytes: bytes };
}
