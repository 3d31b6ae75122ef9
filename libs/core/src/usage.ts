// What one run adds to the figures of usage. Sums are exact decimals, so no order of adding rounds them another way.
import type { RunEvent, UsageShare } from '@belay/contracts';
import Big from 'big.js';

export type Metric = UsageShare[1];

/** A run's share so far, and what only its earlier events say. `asked` holds when each open approval was requested. */
export interface RunUsage {
  readonly day: string;
  status: string;
  /** An undo is no run of the agent's own, and its success would hide the failure that it follows. */
  isUndo?: true;
  readonly asked: Record<string, number>;
  readonly shares: UsageShare[];
}

interface Change {
  readonly metric: Metric;
  readonly name?: string;
  /** By default the event's. */
  readonly day?: string;
  readonly count?: number;
  readonly sum?: number;
}

export function unusedRun(startedAt: string): RunUsage {
  return { day: dayOf(startedAt), status: 'running', asked: {}, shares: [] };
}

export function usageOf(events: readonly RunEvent[]): UsageShare[] {
  const [first] = events;
  if (first === undefined) return [];
  const run = unusedRun(first.at);
  for (const event of events) addUsage(run, event);
  return run.shares.filter(([, metric, , count]) => metric !== 'runs' || count !== 0);
}

/** Changes `run` in place, since a rebuild calls this for most events of the log. */
export function addUsage(run: RunUsage, event: RunEvent): void {
  for (const { metric, name = '', day = dayOf(event.at), count = 1, sum = 0 } of changesOf(run, event)) {
    let share = run.shares.find((it) => it[0] === day && it[1] === metric && it[2] === name);
    if (share === undefined) run.shares.push((share = [day, metric, name, 0, '0']));
    share[3] += count;
    if (sum !== 0) share[4] = new Big(share[4]).plus(sum).toString();
  }
}

function changesOf(run: RunUsage, event: RunEvent): Change[] {
  switch (event.type) {
    case 'run_started':
      if (event.undoOf !== undefined) run.isUndo = true;
      return run.isUndo ? [] : [{ metric: 'runs', name: run.status }];
    case 'run_waiting':
      return moved(run, 'waiting');
    case 'run_resumed':
      return moved(run, 'running');
    case 'run_ended':
      return moved(run, event.status);
    case 'cost':
      // A child's total is counted under its own definition.
      if (event.childRunId !== undefined) return [];
      return [
        { metric: 'tokens', count: event.tokens },
        event.usd === null ? { metric: 'unpriced' } : { metric: 'usd', sum: event.usd },
      ];
    case 'permission_check':
      return event.result === 'denied' ? [{ metric: 'denials' }] : [];
    case 'approval_requested':
      run.asked[event.approvalId] = Date.parse(event.at);
      return [{ metric: 'requested' }];
    case 'approval_decided':
    case 'approval_withdrawn': {
      const askedAt = run.asked[event.approvalId];
      delete run.asked[event.approvalId];
      return askedAt === undefined ? [] : [{ metric: 'closed', sum: Date.parse(event.at) - askedAt }];
    }
    case 'business_outcome':
      return [
        { metric: 'outcome', name: event.name, day: dayOf(event.occurredAt ?? event.at), sum: event.value },
      ];
    default:
      return [];
  }
}

/** A run stays on the day that it started, under its present status. */
function moved(run: RunUsage, status: string): Change[] {
  const { day, status: was } = run;
  if (run.isUndo) return [];
  run.status = status;
  return [
    { metric: 'runs', name: was, day, count: -1 },
    { metric: 'runs', name: status, day },
  ];
}

export function dayOf(time: string): string {
  return (time.endsWith('Z') ? time : new Date(time).toISOString()).slice(0, 10);
}
