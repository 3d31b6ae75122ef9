import {
  keyInfo,
  RefusedError,
  type Account,
  type Actor,
  type KeyDetails,
  type KeyInfo,
  type ReplyOf,
  type RequestOf,
  type Role,
} from '@belay/contracts';
import { keyIdOf, keyWithHash, liveKeys, noSuchKey, type ControlState } from '@belay/core';
import type { WakeupIndex } from '@belay/projections';
import type { Control } from '../control/control.ts';
import type { Runs } from '../runs/runs.ts';
import type { LastUses } from './last-uses.ts';

const MOST_RUNS_SHOWN = 20;

interface Dependencies {
  readonly index: WakeupIndex;
  readonly control: Control;
  readonly runs: Runs;
  readonly uses: LastUses;
}

/** A key leaves here only through `keyInfo`, which drops its hash. */
export class KeyApi {
  readonly #deps: Dependencies;

  constructor(deps: Dependencies) {
    this.#deps = deps;
  }

  async authenticate({ keyHash }: RequestOf<'authenticate'>): Promise<ReplyOf<'authenticate'>> {
    const state = await this.#deps.control.read();
    const key = keyWithHash(state, keyHash);
    if (key === undefined) return null;
    if (key.revokedAt === null) this.#deps.uses.note(key.keyId);
    return { ...keyInfo.parse(key), ...(key.roles && { heldRoles: rolesNamed(state, key.roles) }) };
  }

  async authenticatePerson({
    roles,
    signInId = '',
  }: RequestOf<'authenticate_person'>): Promise<Role[] | null> {
    const state = await this.#deps.control.read();
    return state.signedOut.has(signInId) ? null : rolesNamed(state, roles);
  }

  async signOut({ actor, ...signIn }: RequestOf<'sign_out'>): Promise<ReplyOf<'sign_out'>> {
    await this.#deps.control.execute({ type: 'sign_out', ...signIn, by: actor.name });
    return {};
  }

  async roles(): Promise<Role[]> {
    return [...((await this.#deps.control.read()).settings.roles ?? [])];
  }

  async hashes(): Promise<string[]> {
    return liveKeys(await this.#deps.control.read()).map(({ keyHash }) => keyHash);
  }

  async list(): Promise<KeyInfo[]> {
    const [{ keys }, uses] = await Promise.all([this.#deps.control.read(), this.#deps.uses.read()]);
    return [...keys.values()].map((key) => keyInfo.parse({ ...key, lastUsedAt: uses[key.keyId] }));
  }

  async read({ keyId }: RequestOf<'read_key'>): Promise<KeyDetails> {
    const key = (await this.#deps.control.read()).keys.get(keyId);
    if (key === undefined) throw new RefusedError(noSuchKey(keyId));
    const lastUsedAt = (await this.#deps.uses.read())[keyId];
    return { ...keyInfo.parse(key), lastUsedAt, openRuns: await this.#openRuns(keyId) };
  }

  async create({ actor, ...request }: RequestOf<'create_key'>): Promise<KeyInfo> {
    const { keys } = await this.#deps.control.execute({ type: 'create_key', ...request, ...issuedBy(actor) });
    return keyInfo.parse(keys.get(keyIdOf(request.keyHash)));
  }

  async rotate({ keyId, keyHash, actor }: RequestOf<'rotate_key'>): Promise<KeyInfo> {
    const { keys } = await this.#deps.control.execute({
      type: 'rotate_key',
      keyId,
      keyHash,
      ...issuedBy(actor),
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

function rolesNamed({ settings: { roles = [] } }: ControlState, names: readonly string[]): Role[] {
  return roles.filter(({ name }) => names.includes(name));
}

/** A key that makes keys passes its person on, so that nobody becomes a second person by way of a third key. */
function issuedBy({ name, person, issuedTo }: Actor): { by: string; issuedTo: Account | undefined } {
  return { by: name, issuedTo: person ?? issuedTo };
}
