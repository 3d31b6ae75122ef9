import { refuse, RefusedError, type Assignment, type DefinitionVersion } from '@belay/contracts';
import {
  draw,
  liveVersion,
  rolledBackIn,
  runningRollout,
  sideIn,
  threadStream,
  type CommandOf,
  type RolloutState,
} from '@belay/core';
import type { Catalog } from '../definitions/catalog.ts';
import type { Queues } from '../queues/queues.ts';
import type { Runs } from '../runs/runs.ts';

type Start = Pick<
  CommandOf<'start'>,
  'intent' | 'version' | 'parent' | 'retryOf' | 'undoOf' | 'reviewWrites'
>;

export interface Placement {
  readonly pinned: DefinitionVersion;
  /** Set if the run counts in a rollout. */
  readonly rollout?: Assignment | undefined;
  /** The stream of the thread that has yet to keep this draw. */
  readonly newTo?: string | undefined;
}

/** Chooses the version of a new run. */
export class Sides {
  readonly #catalog: Catalog;
  readonly #queues: Queues;
  readonly #runs: Runs;

  constructor(catalog: Catalog, queues: Queues, runs: Runs) {
    this.#catalog = catalog;
    this.#queues = queues;
    this.#runs = runs;
  }

  /** Stores nothing. Undefined if the definition is unknown or retired. */
  async place(runId: string, start: Start): Promise<Placement | undefined> {
    const name = start.intent.definition;
    const versions = await this.#catalog.versions(name);
    const live = liveVersion(versions);
    if (live === undefined) return undefined;
    if (start.version !== undefined) {
      if (rolledBackIn(versions).includes(start.version) && !(await this.#runs.exists(runId))) {
        const why = `Version ${start.version} of ${name} was rolled back; fork on version ${live}.`;
        throw new RefusedError(refuse('conflict', why));
      }
      return { pinned: await this.#catalog.version(name, start.version) };
    }
    const running = runningRollout(versions);
    const { rollout, newTo } = running ? await this.#assign(runId, start, running) : {};
    const pinned = await this.#catalog.version(name, rollout?.side === 'candidate' ? rollout.version : live);
    // An undo needs the tools of its run's side, but is none of the agent's own work.
    return start.undoOf === undefined ? { pinned, rollout, newTo } : { pinned };
  }

  /** False if another run of the thread has drawn meanwhile, so that this one must be placed again. */
  async keep({ pinned, rollout, newTo }: Placement): Promise<boolean> {
    if (rollout === undefined || newTo === undefined) return true;
    const { name: definition } = pinned.definition;
    const queue = await this.#queues.execute(newTo, { type: 'take_side', definition, rollout });
    return sideIn(queue, definition, rollout.version)?.unit === rollout.unit;
  }

  /** What began before the rollout stays on the baseline, and does not count. Nor do the children of a trial fork. */
  async #assign(runId: string, start: Start, running: RolloutState): Promise<Omit<Placement, 'pinned'>> {
    const { intent, parent, retryOf, undoOf, reviewWrites } = start;
    const { version, traffic } = running;
    const name = intent.definition;
    const follows = retryOf ?? undoOf;
    if (follows !== undefined) {
      const { rollout } = (await this.#runs.cached(follows)).state.origin;
      return rollout?.version === version ? { rollout } : {};
    }
    if (reviewWrites) return {};
    const root = parent ? await this.#rootOf(parent.runId) : { ...intent, runId };
    const rollout = draw(name, { version, traffic, unit: root.runId });
    if (!root.thread) return { rollout };
    const stream = threadStream(root.definition, root.thread.toWellFormed());
    const queue = await this.#queues.load(stream);
    const kept = sideIn(queue, name, version);
    if (kept) return { rollout: kept };
    return root.definition === name && queue.first !== undefined ? {} : { rollout, newTo: stream };
  }

  /** The child runs of one conversation share a side. */
  async #rootOf(runId: string): Promise<{ runId: string; definition: string; thread: string | null }> {
    const { summary } = (await this.#runs.cached(runId)).state;
    const retried = summary.retryOf !== undefined && (await this.#runs.kept(summary.retryOf));
    const above = summary.parentRunId ?? (retried ? retried.summary.runId : null);
    return above === null ? summary : this.#rootOf(above);
  }
}
