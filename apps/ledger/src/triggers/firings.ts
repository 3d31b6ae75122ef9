import {
  isFinalRefusal,
  refusalKind,
  refuse,
  RefusedError,
  type FiringEvent,
  type ListOrder,
  type RequestOf,
  type WorkOf,
} from '@belay/contracts';
import {
  dueFiring,
  firingDecider,
  firingStream,
  haltCovering,
  nextLook,
  toolOf,
  triggersOf,
  type AddressedFiringCommand,
  type Admitted,
  type FiringCause,
  type FiringCommand,
  type FiringState,
  TRIGGER,
} from '@belay/core';
import { Journal, type Log } from '@belay/journal';
import type { Platform } from '@belay/service';
import type { WakeupIndex } from '@belay/projections';
import { planItem, triggerScope, type LiveTrigger, type Planned } from './intents.ts';
import type { Repeats } from './repeats.ts';
import type { Background } from '../background.ts';
import type { Catalog } from '../definitions/catalog.ts';
import type { Control } from '../control/control.ts';
import type { Admission } from '../admission/admission.ts';
import type { Capacity } from '../admission/capacity.ts';
import type { QueueLimit } from '../queues/queue-limit.ts';
import type { Names } from '../store/names.ts';

const ACTOR = { name: TRIGGER };
/** A halt may hold back a firing for each of very many messages. Lifting it wakes them all at once. */
const LONGEST_HALTED_MS = 300_000;
const LONGEST_OVERLOADED_MS = 30_000;
/** The ledger that takes a step also takes the next. The wake-up comes this much later, in case that ledger dies. */
const HEAD_START_MS = 2000;

interface Dependencies {
  readonly platform: Platform;
  readonly index: WakeupIndex;
  readonly background: Background;
  readonly catalog: Catalog;
  readonly names: Names;
  readonly repeats: Repeats;
  readonly control: Control;
  readonly admission: Admission;
  readonly capacity: Capacity;
  readonly queueLimit: QueueLimit;
}

/** Carries each firing from its start to its last run. Any ledger may take any step, and may repeat it. */
export class Firings {
  readonly #deps: Dependencies;
  readonly #journal: Journal<FiringState | undefined, AddressedFiringCommand, FiringEvent>;
  /** The firings whose runs this ledger is starting. */
  readonly #admitting = new Set<string>();
  #moving = false;

  constructor(log: Log, deps: Dependencies) {
    this.#deps = deps;
    this.#journal = new Journal(log, firingDecider, {
      onCommit: ({ after }) => this.#follow(after.recent.at(-1)),
    });
  }

  /** Whether this ledger takes the next step after one that it has stored. */
  setMoving(moving: boolean): void {
    this.#moving = moving;
  }

  /** False if it had been started before. */
  async start(firingId: string, cause: FiringCause, error?: string): Promise<boolean> {
    return (await this.#execute(firingId, { type: 'start', cause, error })).changed;
  }

  async read(firingId: string): Promise<FiringState | undefined> {
    return (await this.#journal.load(firingStream(firingId))).state;
  }

  isHalted({ definition, trigger }: LiveTrigger): boolean {
    return haltCovering(this.#deps.control.known, definition.name, trigger.forEach?.tool) !== undefined;
  }

  /** The trigger of this name in the latest version, if it has one. */
  async live(name: string, triggerName: string): Promise<LiveTrigger | undefined> {
    const definition = (await this.#deps.catalog.latest(name))?.definition;
    const trigger = definition && triggersOf(definition).get(triggerName);
    return trigger && { definition, trigger };
  }

  /** Takes the one step that is due. */
  async look(firingId: string): Promise<void> {
    const { platform, index, capacity, background } = this.#deps;
    const stream = firingStream(firingId);
    const { state, head } = await this.#journal.load(stream);
    const now = platform.clock.now();
    const wake = (at: number | 'never'): void => index.setWakeup(stream, { seq: head.seq, at });
    const work = state && dueFiring(state, now);
    if (!work) return wake('never');
    const live = await this.#liveOrAbandon(firingId, state);
    if (!live) return;
    if (this.isHalted(live)) return wake(nextLook(now, state.startedAt, LONGEST_HALTED_MS));
    if (work.kind === 'read_list') {
      wake(work.lookAgainAt);
      return this.#announce(firingId, state.cause.definition, orderOf(live, state));
    }
    const plans = Array.from({ length: work.to - work.from }, (_, at) =>
      planItem(live, firingId, state, work.from + at),
    );
    if ((await this.#meetsFullQueue(plans)) || capacity.refusal)
      return wake(nextLook(now, state.startedAt, LONGEST_OVERLOADED_MS));
    wake(now + HEAD_START_MS);
    if (this.#admitting.has(firingId)) return;
    const step = this.#startRuns(firingId, state.cause, work.from, plans);
    // The sweep waits for this look, and every timer and heartbeat waits for the sweep.
    if (capacity.isSlowed) background.start({ firingId }, step);
    else await step;
  }

  async takeList({ firingId, takeId }: RequestOf<'take_list'>): Promise<ListOrder> {
    const { state } = await this.#journal.load(firingStream(firingId));
    const live = state && (await this.#liveOrAbandon(firingId, state));
    if (live && !this.isHalted(live)) {
      const taken = (await this.#execute(firingId, { type: 'take_list', takeId })).state;
      if (taken && !taken.ended && !taken.items) return orderOf(live, taken);
    }
    throw new RefusedError(refuse('conflict', `Firing ${firingId} is halted, or has moved on.`));
  }

  async recordList({ firingId, listing: given }: RequestOf<'record_list'>): Promise<void> {
    const state = await this.read(firingId);
    const latest = state && (await this.#deps.catalog.latest(state.cause.definition));
    // Nothing says any more what to mask, and the next look abandons the firing.
    if (state && !latest) return;
    const masker = this.#deps.names.masker(latest?.definition ?? {});
    const listing =
      'error' in given
        ? { error: masker.text(given.error) }
        : { items: given.items.map((it) => masker.json(it)) };
    const live = state && (await this.live(state.cause.definition, state.cause.trigger));
    // Only now are the items at hand as they were listed.
    const repeats =
      live && 'items' in given ? await this.#deps.repeats.among(live, state.cause, given.items) : [];
    await this.#execute(firingId, { type: 'record_list', listing, repeats });
  }

  #execute(
    firingId: string,
    command: FiringCommand,
  ): Promise<{ state: FiringState | undefined; changed: boolean }> {
    return this.#journal.execute(firingStream(firingId), { ...command, firingId });
  }

  #follow(last: FiringEvent | undefined): void {
    const { background, platform } = this.#deps;
    if (last === undefined || last.type === 'list_taken') return;
    const { firingId } = last;
    if (last.type === 'firing_ended') {
      const { definition, trigger, found, started, known, refused, error } = last;
      const fields = { definition, trigger, firingId, found, started, known, refused };
      if (error === null) platform.logger.debug(fields, 'A trigger fired.');
      else platform.logger.warn(fields, `A trigger of ${definition} met an error: ${error}`);
    } else if (this.#moving) {
      background.start({ firingId }, this.look(firingId));
    }
  }

  async #liveOrAbandon(firingId: string, { cause }: FiringState): Promise<LiveTrigger | undefined> {
    const live = await this.live(cause.definition, cause.trigger);
    if (live && cause.hasList === (live.trigger.forEach !== undefined)) return live;
    await this.#execute(firingId, { type: 'abandon', error: 'The trigger is no longer published.' });
    return undefined;
  }

  #announce(firingId: string, agent: string, { tool: { name, pool } }: ListOrder): Promise<void> {
    const { bus } = this.#deps.platform;
    const work: WorkOf<'list_requested'> = {
      kind: 'list_requested',
      id: `${firingId}-list`,
      pool,
      firingId,
      ledger: bus.id,
    };
    return bus.enqueue({ kind: work.kind, pool, share: { agent, tool: name } }, work.id, work);
  }

  async #meetsFullQueue(plans: readonly Planned[]): Promise<boolean> {
    const { queueLimit } = this.#deps;
    for (const plan of plans) if ('intent' in plan && (await queueLimit.obstacle(plan.intent))) return true;
    return false;
  }

  async #startRuns(
    firingId: string,
    { hasList }: FiringCause,
    from: number,
    plans: readonly Planned[],
  ): Promise<void> {
    this.#admitting.add(firingId);
    const admitted = await this.#admitAll(plans).finally(() => this.#admitting.delete(firingId));
    const results = admitted.map((result, at) =>
      typeof result === 'string' || !hasList ? result : { error: `Item ${from + at + 1}: ${result.error}` },
    );
    await this.#execute(firingId, { type: 'record_admitted', from, results });
  }

  /** Waits for all even if one fails, so that nothing is still writing when the ledger closes. */
  async #admitAll(plans: readonly Planned[]): Promise<Admitted[]> {
    const admissions = plans.map((plan) => this.#admit(plan));
    await Promise.allSettled(admissions);
    return Promise.all(admissions);
  }

  async #admit(plan: Planned): Promise<Admitted> {
    if ('error' in plan) return plan;
    if ('known' in plan) return 'known';
    try {
      const { admission, capacity } = this.#deps;
      await capacity.fill(() => admission.admit({ intent: plan.intent, actor: ACTOR }));
      return 'started';
    } catch (error) {
      if (!isFinalRefusal(error)) throw error;
      return refusalKind(error) === 'stale' ? 'known' : { error: error.message };
    }
  }
}

function orderOf({ definition, trigger: { forEach } }: LiveTrigger, { cause }: FiringState): ListOrder {
  if (forEach === undefined) throw new Error(`The trigger ${cause.trigger} has no list.`);
  return {
    tool: toolOf(definition, forEach.tool),
    read: forEach,
    scope: triggerScope(definition, cause),
    workspace: definition.workspace,
    masked: definition.privacy?.mask && true,
  };
}
