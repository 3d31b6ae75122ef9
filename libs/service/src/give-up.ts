import {
  isFinalRefusal,
  messageOf,
  refusalKind,
  type GiveUp,
  type WorkKind,
  type WorkOf,
} from '@belay/contracts';
import { asWorker, LedgerClient } from './ledger-client.ts';
import type { Platform } from './platform.ts';

const NAME_OF_WORK: Readonly<Record<WorkKind, string>> = {
  plan_requested: 'A model call',
  check_requested: "The guard's check",
  execution_requested: 'A tool call',
  read_requested: 'A read',
  list_requested: 'The list',
};

/** Whether doing the work again would only be refused again. */
export function isHopeless(error: unknown): boolean {
  const kind = refusalKind(error);
  return kind === 'rejected' || kind === 'internal';
}

/** Ends the run, or the trigger's firing, that waits for `work`, with `error` as the cause. */
export async function giveUp(
  platform: Platform,
  work: WorkOf<WorkKind>,
  error: unknown,
  performed?: GiveUp['performed'],
): Promise<void> {
  const ledger = new LedgerClient(platform);
  const what = refusalKind(error) ? 'could not be recorded' : 'met an error in Belay';
  const reason = `${NAME_OF_WORK[work.kind]} ${what}: ${messageOf(error)}`;
  const owner = 'runId' in work ? { runId: work.runId } : { firingId: work.firingId };
  platform.logger.error({ ...owner, work: work.id, err: error }, reason);
  try {
    if (work.kind === 'list_requested')
      await ledger.ask(
        'record_list',
        { firingId: work.firingId, listing: { error: reason } },
        asWorker(work),
      );
    else
      await ledger.ask('give_up', { runId: work.runId, taskId: work.id, reason, performed }, asWorker(work));
  } catch (refused) {
    // There is nothing to end: the store has no such run, as after a restore.
    if (!isFinalRefusal(refused)) throw refused;
  }
}
