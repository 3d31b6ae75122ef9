import { keyInfo, RefusedError, type KeyDetails, type KeyInfo, type RequestOf } from '@belay/contracts';
import { keyIdOf, keyWithHash, liveKeys, noSuchKey } from '@belay/core';
import type { WakeupIndex } from '@belay/projections';
import type { Control } from '../control/control.ts';
import type { Runs } from '../runs/runs.ts';

const MOST_RUNS_SHOWN = 20;

interface Dependencies {
  readonly index: WakeupIndex;
  readonly control: Control;
  readonly runs: Runs;
}

/** A key leaves here only through `keyInfo`, which drops its hash. */
export class KeyApi {
  readonly #deps: Dependencies;

  constructor(deps: Dependencies) {
    this.#deps = deps;
  }

  async authenticate({ keyHash }: RequestOf<'authenticate'>): Promise<KeyInfo | null> {
    const key = keyWithHash(await this.#deps.control.read(), keyHash);
    return key ? keyInfo.parse(key) : null;
  }

  async hashes(): Promise<string[]> {
    return liveKeys(await this.#deps.control.read()).map(({ keyHash }) => keyHash);
  }

  async list(): Promise<KeyInfo[]> {
    return [...(await this.#deps.control.read()).keys.values()].map((key) => keyInfo.parse(key));
  }

  async read({ keyId }: RequestOf<'read_key'>): Promise<KeyDetails> {
    const key = (await this.#deps.control.read()).keys.get(keyId);
    if (key === undefined) throw new RefusedError(noSuchKey(keyId));
    return { ...keyInfo.parse(key), openRuns: await this.#openRuns(keyId) };
  }

  async create({ actor, ...request }: RequestOf<'create_key'>): Promise<KeyInfo> {
    const { keys } = await this.#deps.control.execute({ type: 'create_key', ...request, by: actor.name });
    return keyInfo.parse(keys.get(keyIdOf(request.keyHash)));
  }

  async rotate({ keyId, keyHash, actor }: RequestOf<'rotate_key'>): Promise<KeyInfo> {
    const { keys } = await this.#deps.control.execute({
      type: 'rotate_key',
      keyId,
      keyHash,
      by: actor.name,
    });
    return keyInfo.parse(keys.get(keyId));
  }

  async revoke({ keyId, actor }: RequestOf<'revoke_key'>): Promise<KeyDetails> {
    // Count the open runs first, because the revocation starts to cancel them at once.
    const openRuns = await this.#openRuns(keyId);
    const { keys } = await this.#deps.control.execute({ type: 'revoke_key', keyId, by: actor.name });
    return { ...keyInfo.parse(keys.get(keyId)), openRuns };
  }

  async #openRuns(keyId: string): Promise<KeyDetails['openRuns']> {
    const { index, runs } = this.#deps;
    const runIds = await index.openRunsOfKey(keyId);
    const shown = await Promise.all(runIds.slice(0, MOST_RUNS_SHOWN).map((runId) => runs.load(runId)));
    return { count: runIds.length, runs: shown.map(({ state }) => state.summary) };
  }
}
