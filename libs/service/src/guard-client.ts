import { BusUnavailableError } from '@belay/bus';
import { compiled, ledgerReply, type CheckAnswer } from '@belay/contracts';
import type { Platform } from './platform.ts';

/** The reply has been paid for and is stored nowhere yet, so a silent guard is not waited for long. */
const TIMEOUT_MS = 2000;

/** Asks a guard, once. True only if a ledger has stored the report. Never throws, since that would lose the report. */
export async function reportThroughGuard({ bus, logger }: Platform, request: CheckAnswer): Promise<boolean> {
  try {
    const reply = await bus.request('check_answer', request, { timeoutMs: TIMEOUT_MS });
    return compiled(ledgerReply).parse(reply).ok;
  } catch (error) {
    if (!(error instanceof BusUnavailableError))
      logger.warn({ runId: request.runId, err: error }, 'A reply could not go through a guard.');
    return false;
  }
}
