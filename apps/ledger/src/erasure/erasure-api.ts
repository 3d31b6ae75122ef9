import {
  ErasedError,
  refuse,
  RefusedError,
  shorten,
  type Erasure,
  type RequestOf,
  type RunReceipt,
} from '@belay/contracts';
import type { Runs } from '../runs/runs.ts';
import type { Erasures } from './erasures.ts';
import type { LegalHolds } from './legal-holds.ts';
import { remainingAfter } from './remaining.ts';
import type { Stopper } from './stopper.ts';
import type { Targets } from './targets.ts';

interface Dependencies {
  readonly runs: Runs;
  readonly targets: Targets;
  readonly legalHolds: LegalHolds;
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
    const { targets, legalHolds, erasures } = this.#deps;
    const { reason, dryRun } = request;
    if (await erasures.read(erasureId)) return this.read({ erasureId });
    const runs = await targets.runsOf(request);
    if (dryRun)
      return {
        erasureId: null,
        state: 'dry_run',
        runs,
        waiting: await legalHolds.keeping(runs),
        remaining: remainingAfter({ origins: [], unfreed: [] }),
      };
    await erasures.request(erasureId, { by: actor.name, ...(reason && { reason }), runIds: runs });
    return this.read({ erasureId });
  }

  /** It also moves the erasure on, since the ledger of a command that runs with no server never sweeps. */
  async read({ erasureId }: RequestOf<'read_erasure'>): Promise<Erasure> {
    const { erasures, stopper, legalHolds } = this.#deps;
    const found = ERASURE_ID.test(erasureId) ? await erasures.read(erasureId) : undefined;
    if (found === undefined)
      throw new RefusedError(
        refuse('not_found', `There is no erasure ${JSON.stringify(shorten(erasureId, 64))}.`),
      );
    const { runIds, batch, remaining } = found;
    // Someone may have acted since the erasure last looked.
    const standing = await stopper.stop(found.waiting.map(({ runId }) => runId));
    const { ready, waiting } = await legalHolds.applyTo(standing);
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
}
