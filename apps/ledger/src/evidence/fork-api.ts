import { refuse, RefusedError, type Actor, type RequestOf, type Summary } from '@belay/contracts';
import { takesRuns } from '@belay/core';
import { findForkPoint } from '@belay/evidence';
import type { Log } from '@belay/journal';
import { historyOf } from './history.ts';
import type { RunApi } from '../runs/run-api.ts';
import type { Catalog } from '../definitions/catalog.ts';
import type { DefinitionApi } from '../definitions/definition-api.ts';

interface Dependencies {
  readonly definitions: DefinitionApi;
  readonly catalog: Catalog;
}

/** Starts a run from a moment of another's past. */
export class ForkApi {
  readonly #deps: Dependencies;
  readonly #log: Log;
  readonly #runs: RunApi;

  constructor(deps: Dependencies, log: Log, runs: RunApi) {
    this.#deps = deps;
    this.#log = log;
    this.#runs = runs;
  }

  async fork({ runId, within, actor, anyVersion, fork }: RequestOf<'fork_run'>): Promise<Summary> {
    const { at, id, model, live = false } = fork;
    const { origin, intent, attachments } = await findForkPoint(historyOf(this.#log.store, this.#log.clock), {
      runId,
      within,
      at,
    });
    const { definition } = origin.summary;
    const version = fork.version ?? origin.pinned.version;
    if (!anyVersion) await this.#refuseSuperseded(definition, version, actor);
    return this.#runs.submit({
      intent: { definition, id, intent, input: origin.input },
      attachments,
      actor,
      version,
      fork: { origin, seq: at, model },
      reviewWrites: !live,
    });
  }

  /** Refuses a fork on an old version, which could allow what a later version forbids. */
  async #refuseSuperseded(name: string, version: number, actor: Actor): Promise<void> {
    const latest = await this.#deps.definitions.read({ name });
    if (takesRuns(await this.#deps.catalog.versions(name), version)) return;
    // So that a version which does not exist is refused as that.
    await this.#deps.catalog.version(name, version);
    const why = `Version ${version} of ${name} is superseded, and the key ${actor.name} lacks the scope admin`;
    throw new RefusedError(refuse('forbidden', `${why}; fork on version ${latest.version}.`));
  }
}
