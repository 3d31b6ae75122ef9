import {
  ADMIN_ACTOR,
  hasScope,
  isWithin,
  refuse,
  RefusedError,
  TOPICS,
  type Actor,
  type ControlEvent,
} from '@belay/contracts';
import {
  CONTROL_STREAM,
  controlDecider,
  describeHalt,
  haltCovering,
  INITIAL_CONTROL,
  type ControlCommand,
  type ControlState,
  type RunCommand,
  type RunState,
} from '@belay/core';
import { Journal, type Log } from '@belay/journal';
import type { Platform } from '@belay/service';

const REFRESH_AFTER_MS = 400;
/** How long another ledger's halt or revocation may go unseen here. */
const TRUSTED_FOR_MS = 1000;

/** Keys, halts and settings, and how recently this ledger has seen them. */
export class Control {
  readonly #platform: Platform;
  readonly #journal: Journal<ControlState, ControlCommand, ControlEvent>;
  readonly #listeners: (() => void)[] = [];
  #known = { state: INITIAL_CONTROL, seq: -1 };
  #confirmedAt = -Infinity;

  constructor(log: Log, platform: Platform) {
    this.#platform = platform;
    this.#journal = new Journal(log, controlDecider, {
      onCommit: ({ after }) => {
        this.#learn(after.state, after.head.seq);
        platform.bus.broadcast(TOPICS.control, {});
      },
    });
    platform.bus.listen(TOPICS.control, () => void this.read().catch(() => {}));
  }

  get known(): ControlState {
    return this.#known.state;
  }

  onChange(listener: () => void): void {
    this.#listeners.push(listener);
  }

  async execute(command: ControlCommand): Promise<ControlState> {
    const { state, changed } = await this.#journal.execute(CONTROL_STREAM, command);
    // The change is already stored, by an append that timed out or by another ledger. Read it before answering, so that
    // this ledger's claims obey it from then on.
    if (!changed) await this.read();
    return state;
  }

  /** The state as it is in the store now. */
  async read(): Promise<ControlState> {
    const askedAt = this.#platform.clock.elapsed();
    const { state, head } = await this.#journal.load(CONTROL_STREAM);
    this.#learn(state, head.seq);
    this.#confirmedAt = Math.max(this.#confirmedAt, askedAt);
    return this.known;
  }

  async refresh(): Promise<void> {
    if (this.#ageMs() > REFRESH_AFTER_MS) await this.read();
  }

  /**
   * Whether the actor has the scope on a definition, by a role or by its key. The admin key is not in the log, and has
   * every scope. A part of Belay has none.
   */
  async holds({ keyId, roles }: Actor, scope: 'admin' | 'runs:read', definition: string): Promise<boolean> {
    if (roles?.some((it) => hasScope(it.scopes, scope) && isWithin(it.definitions, definition))) return true;
    if (keyId === undefined) return false;
    return keyId === ADMIN_ACTOR.keyId || hasScope((await this.read()).keys.get(keyId)?.scopes ?? [], scope);
  }

  /**
   * The command that parks or cancels the run, if a halt or a revocation forbids work on `tools`. Among them, undefined
   * stands for the model or the guard.
   */
  obstacle({ origin, summary }: RunState, tools: readonly (string | undefined)[]): RunCommand | undefined {
    const key = origin.keyId === undefined ? undefined : this.known.keys.get(origin.keyId);
    if (key?.revokedAt)
      return { type: 'cancel', reason: `The key ${key.name}, which asked for this run, was revoked.` };
    const halt = tools.map((tool) => haltCovering(this.known, summary.definition, tool)).find(Boolean);
    return halt && { type: 'park', haltId: halt.haltId, reason: describeHalt(halt) };
  }

  /** Like `obstacle`, for a claim. It throws unless this ledger has read the halts and keys recently. */
  confirmedObstacle(run: RunState, tool: string | undefined): RunCommand | undefined {
    if (this.#ageMs() <= TRUSTED_FOR_MS) return this.obstacle(run, [tool]);
    throw new RefusedError(refuse('unavailable', 'This ledger cannot confirm that no halt is in force.'));
  }

  #ageMs(): number {
    return this.#platform.clock.elapsed() - this.#confirmedAt;
  }

  #learn(state: ControlState, seq: number): void {
    if (seq <= this.#known.seq) return;
    this.#known = { state, seq };
    for (const listener of this.#listeners) listener();
  }
}
