import {
  ErasedError,
  refuse,
  RefusedError,
  shorten,
  type Erasure,
  type ErasureRequest,
  type RequestOf,
  type RunReceipt,
} from '@belay/contracts';
import type { Runs } from '../runs/runs.ts';
import type { Erasures } from './erasures.ts';
import type { RunFinder } from './finder.ts';
import { remainingAfter } from './remaining.ts';
import type { Stopper } from './stopper.ts';

interface Dependencies {
  readonly runs: Runs;
  readonly finder: RunFinder;
  readonly stopper: Stopper;
  readonly erasures: Erasures;
}

const ERASURE_ID = /^[\w-]{1,64}$/;

/** What people ask of erasures. The subject goes no further than this: an erasure records only its runs. */
export class ErasureApi {
  readonly #deps: Dependencies;

  constructor(deps: Dependencies) {
    this.#deps = deps;
  }

  async erase({ erasureId, request, actor }: RequestOf<'erase'>): Promise<Erasure> {
    const { finder, erasures } = this.#deps;
    const { subject, reason, dryRun } = request;
    if (subject !== undefined && namesSubject(reason ?? '', subject))
      throw new RefusedError(
        refuse('invalid', 'The reason is kept for ever, so it must not hold the subject.'),
      );
    if (await erasures.read(erasureId)) return this.read({ erasureId });
    const runs = await finder.family(await this.#named(request), true);
    if (dryRun)
      return {
        erasureId: null,
        state: 'dry_run',
        runs,
        waiting: [],
        remaining: remainingAfter({ origins: [], unfreed: [] }),
      };
    await erasures.request(erasureId, { by: actor.name, ...(reason && { reason }), runIds: runs });
    return this.read({ erasureId });
  }

  /** It also moves the erasure on, since the ledger of a command that runs with no server never sweeps. */
  async read({ erasureId }: RequestOf<'read_erasure'>): Promise<Erasure> {
    const { erasures, stopper } = this.#deps;
    const found = ERASURE_ID.test(erasureId) ? await erasures.read(erasureId) : undefined;
    if (found === undefined)
      throw new RefusedError(
        refuse('not_found', `There is no erasure ${JSON.stringify(shorten(erasureId, 64))}.`),
      );
    const { runIds, batch, remaining } = found;
    // Someone may have acted since the erasure last looked.
    const { ready, waiting } = await stopper.stop(found.waiting.map(({ runId }) => runId));
    if (remaining === undefined) await erasures.look(erasureId);
    return {
      erasureId,
      state: remaining ? 'done' : waiting.length > 0 && ready.length === 0 && !batch ? 'waiting' : 'running',
      runs: [...runIds],
      waiting,
      remaining: [...(remaining ?? remainingAfter(found))],
    };
  }

  async receipt({ runId, within }: RequestOf<'read_receipt'>): Promise<RunReceipt> {
    try {
      await this.#deps.runs.load(runId, within);
    } catch (error) {
      if (error instanceof ErasedError) return error.receipt;
      throw error;
    }
    throw new RefusedError(refuse('not_found', `Run ${runId} has not been erased, so it has no receipt.`));
  }

  async #named({ subject, runId = '' }: ErasureRequest): Promise<string[]> {
    const { runs, finder } = this.#deps;
    if (subject === undefined) return [(await runs.load(runId)).state.summary.runId];
    const found = await finder.ofSubject(subject.toWellFormed());
    // Otherwise this would report success and have looked at nothing.
    if (found.length === 0 && (await finder.assigning()).length === 0)
      throw new RefusedError(
        refuse('unprocessable', 'No definition has privacy.subject, so no run can be found by its subject.'),
      );
    return found;
  }
}

/** As a whole word, since a short subject may be part of any ticket's number. */
function namesSubject(reason: string, subject: string): boolean {
  const parts = reason.split(subject);
  return parts.slice(1).some((after, index) => !/^\w/.test(after) && !/\w$/.test(parts[index] ?? ''));
}
