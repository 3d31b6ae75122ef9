import type { RunPage, Summary } from '@belay/contracts';
import type { LedgerClient } from '@belay/service';
import { ONE_TRY } from './watches.ts';

/** What holds a run up is not in the lists, so its ledger is asked. A list still answers while that ledger is away. */
export async function withBlockers(ledger: LedgerClient, page: RunPage): Promise<RunPage> {
  const explain = async (run: Summary): Promise<Summary> => {
    if (run.status !== 'running') return run;
    const live = await ledger.ask('read_summary', { runId: run.runId }, ONE_TRY).catch(() => run);
    return { ...run, blockedBy: live.blockedBy };
  };
  return { ...page, runs: await Promise.all(page.runs.map(explain)) };
}
