import {
  isFinalRefusal,
  named,
  unlessGone,
  type BudgetEvent,
  type BudgetSpec,
  type Hold,
  type Spend,
  type Verdict,
} from '@belay/contracts';
import {
  awaitingVerdict,
  budgetDecider,
  budgetStream,
  callPurpose,
  decideBudget,
  holdFor,
  isModelHold,
  mayFitLater,
  nextLook,
  settlementOf,
  smallerOf,
  sumOf,
  windowOf,
  type BudgetCommand,
  type BudgetState,
  type FundedVerdict,
  type OpenHold,
  type Reservation,
  type RunState,
} from '@belay/core';
import { Journal, type Log } from '@belay/journal';
import type { Wakeup } from '@belay/projections';
import type { Control } from '../control/control.ts';
import type { Runs } from '../runs/runs.ts';
import type { Names } from '../store/names.ts';

export interface Shortfall {
  readonly budget: string;
  readonly reason: string;
  /** Open holds are in the way, and may yet settle for less. */
  readonly mayFitLater: boolean;
  /** Some of them are for model calls, and so will settle soon. */
  readonly hasModelHolds: boolean;
}

interface Wanted {
  /** Its plain name. */
  readonly stream: string;
  readonly reservation: Reservation;
  readonly limit: string;
}

const LONGEST_AUDIT_GAP_MS = 60_000;

/**
 * Reserve, then record the grant. A crash between the two leaves a hold that no run uses, which errs on the safe
 * side, and an audit frees it once the run's own stream proves that it never will.
 */
export class Budgets {
  readonly #log: Log;
  readonly #runs: Runs;
  readonly #control: Control;
  readonly #names: Names;
  readonly #journal: Journal<BudgetState, BudgetCommand, BudgetEvent>;
  readonly #audits = new Map<string, Promise<unknown>>();
  #onSettled: (hold: OpenHold) => void = () => {};

  constructor(log: Log, runs: Runs, control: Control, names: Names) {
    this.#names = names;
    this.#log = log;
    this.#runs = runs;
    this.#control = control;
    this.#journal = new Journal(log, budgetDecider);
  }

  onSettled(listener: (hold: OpenHold) => void): void {
    this.#onSettled = listener;
  }

  async fund(run: RunState, verdict: Verdict): Promise<FundedVerdict> {
    const call = awaitingVerdict(run, verdict);
    if (call === undefined || verdict.result !== 'allowed') return { ...verdict, holds: [] };
    const reserved = await this.reserve(run, verdict.spend, callPurpose(verdict), call.holds);
    return Array.isArray(reserved)
      ? { ...verdict, holds: reserved }
      : { ...verdict, holds: [], exhausted: reserved };
  }

  /** All or nothing. A hold in `held` is used again if it is for the same amount in the same window. */
  async reserve(
    run: RunState,
    spends: readonly Spend[],
    purpose: string,
    held: readonly Hold[],
  ): Promise<Hold[] | Shortfall> {
    const wanted = spends.map((spend) => this.#wanted(run, spend, purpose));
    const reused = (it: Wanted): Hold | undefined =>
      held.find((hold) => budgetStream(hold) === it.stream && hold.amount === it.reservation.amount);
    const fresh = wanted.filter((it) => !reused(it));
    // Check every budget before reserving in any. A call that cannot be paid for then seldom holds an amount that
    // another call needs.
    for (const it of fresh.length > 1 ? fresh : []) {
      const shortfall = await this.#shortfall(it);
      if (shortfall) return shortfall;
    }
    const holds = wanted.flatMap((it) => reused(it) ?? []);
    for (const it of fresh.toSorted((a, b) => (a.stream < b.stream ? -1 : 1))) {
      const taken = await this.#take(it);
      if ('reason' in taken) return taken;
      holds.push(taken);
    }
    return holds;
  }

  /** Takes the same amounts again, in the same windows and whatever is left, for an effect that has happened. */
  async charge(run: RunState, like: readonly Hold[], purpose: string): Promise<Hold[]> {
    const holds: Hold[] = [];
    for (const { budget, key, window, amount } of like) {
      const reservation = { budget, key, window, amount, runId: run.summary.runId, purpose };
      holds.push(await this.#hold(reservation));
    }
    return holds;
  }

  /** Holds nothing in each window that `charges` were taken from, so that settling gives them back exactly once. */
  async promise(run: RunState, charges: readonly Hold[], purpose: string): Promise<Hold[]> {
    const returns: Hold[] = [];
    for (const [stream, { budget, key, window }] of new Map(charges.map((it) => [budgetStream(it), it]))) {
      const amounts = charges.filter((it) => budgetStream(it) === stream).map(({ amount }) => amount);
      const held = await this.#hold({
        budget,
        key,
        window,
        amount: '0',
        runId: run.summary.runId,
        purpose,
      });
      returns.push({ ...held, amount: amounts.reduce(sumOf) });
    }
    return returns;
  }

  /** Settles what `run` has finished with. Only a shortcut: `audit` would get there too. */
  async settleFor(run: RunState, holds: readonly Pick<Hold, 'budget' | 'key' | 'window'>[]): Promise<void> {
    for (const stream of new Set(await Promise.all(holds.map((it) => this.#names.budget(it))))) {
      const { state } = await this.#journal.cached(stream);
      const own = state.open.filter(({ runId }) => runId === run.summary.runId);
      await Promise.all(own.map((hold) => this.#settle(stream, hold, run)));
    }
  }

  /** Audits each window that these were taken from. */
  async auditAll(holds: readonly Hold[]): Promise<void> {
    for (const hold of holds) await this.audit(await this.#names.budget(hold));
  }

  /** What would stand in the way of `spend` now. Reserves nothing. */
  shortfallOf(run: RunState, spend: Spend): Promise<Shortfall | undefined> {
    return this.#look(this.#wanted(run, spend, ''));
  }

  /** Where `spends` would be held if reserved now. */
  places(run: RunState, spends: readonly Spend[]): Reservation[] {
    return spends.map((spend) => this.#wanted(run, spend, '').reservation);
  }

  /** Settles every hold whose run has finished with it, and says when to look again. */
  async audit(stream: string): Promise<Wakeup> {
    const { state } = await this.#journal.load(stream);
    await Promise.all(
      state.open.map(async (hold) =>
        this.#settle(stream, hold, (await this.#runs.load(hold.runId).catch(unlessGone))?.state),
      ),
    );
    const after = await this.#journal.load(stream);
    const at =
      after.state.open.length > 0 ? nextLook(this.#log.clock.now(), after.at, LONGEST_AUDIT_GAP_MS) : 'never';
    return { seq: after.head.seq, at };
  }

  /** Settles what `run` has finished with in these budgets, and says whether any hold of it is left. */
  async holdsAnyFor(run: RunState, holds: readonly Hold[]): Promise<boolean> {
    const own = async (stream: string): Promise<OpenHold[]> =>
      (await this.#journal.load(stream)).state.open.filter(({ runId }) => runId === run.summary.runId);
    for (const stream of new Set(await Promise.all(holds.map((it) => this.#names.budget(it))))) {
      for (const hold of await own(stream)) await this.#settle(stream, hold, run);
      if ((await own(stream)).length > 0) return true;
    }
    return false;
  }

  /** An erasure settles the holds that a run knew of, so any other of an erased run was never used. */
  async #settle(stream: string, hold: OpenHold, run: RunState | undefined): Promise<void> {
    const settlement = run ? settlementOf(run, hold, this.#log.clock.now()) : { spent: '0' };
    if (settlement === undefined) return;
    await this.#execute(stream, { type: 'settle', holdId: hold.holdId, ...settlement });
    this.#onSettled(hold);
  }

  #wanted(run: RunState, spend: Spend, purpose: string): Wanted {
    const spec = this.#spec(run, spend.budget);
    const reservation = {
      ...spend,
      window: windowOf(spec, this.#log.clock.now()),
      runId: run.summary.runId,
      purpose,
    };
    return { stream: budgetStream(reservation), reservation, limit: spec.limit };
  }

  /** A limit is shared, so lowering it binds runs on older versions too. */
  #spec({ pinned }: RunState, name: string): BudgetSpec {
    const spec = named(pinned.definition.budgets, name);
    if (spec === undefined) throw new Error(`Definition ${pinned.definition.name} holds no budget ${name}.`);
    const current = named(this.#control.known.settings.budgets, name);
    return current?.per === spec.per ? { ...spec, limit: smallerOf(spec.limit, current.limit) } : spec;
  }

  async #take(wanted: Wanted): Promise<Hold | Shortfall> {
    const { reservation, limit } = wanted;
    for (;;) {
      try {
        return await this.#hold(reservation, limit);
      } catch (error) {
        if (!isFinalRefusal(error)) throw error;
      }
      // This goes round again only if a hold was freed meanwhile.
      const shortfall = await this.#shortfall(wanted);
      if (shortfall) return shortfall;
    }
  }

  async #hold(plain: Reservation, limit?: string): Promise<Hold> {
    const stream = await this.#names.budget(plain);
    const reservation = { ...plain, key: this.#names.hiddenKey(plain) ?? plain.key };
    const open = holdFor(await this.#execute(stream, { type: 'reserve', reservation, limit }), reservation);
    if (open === undefined) throw new Error(`A reservation left no hold in ${stream}.`);
    const { budget, key, window, amount, holdId } = open;
    return { budget, key: plain.key, window, amount, holdId, ...(key !== plain.key && { hiddenKey: key }) };
  }

  /**
   * Why the amount does not fit, if it does not. Holds that are no longer needed are freed first, so that they cause no
   * refusal.
   */
  async #shortfall(wanted: Wanted): Promise<Shortfall | undefined> {
    const first = await this.#look(wanted);
    if (!first?.mayFitLater) return first;
    await this.#sharedAudit(await this.#names.budget(wanted.reservation));
    return this.#look(wanted);
  }

  async #look({ reservation, limit }: Wanted): Promise<Shortfall | undefined> {
    const { state } = await this.#journal.load(await this.#names.budget(reservation));
    const decided = decideBudget(state, { type: 'reserve', reservation, limit });
    if (Array.isArray(decided)) return undefined;
    return {
      budget: reservation.budget,
      reason: decided.message,
      mayFitLater: mayFitLater(state, reservation.amount, limit),
      hasModelHolds: state.open.some(isModelHold),
    };
  }

  /** When a budget runs out, many calls are refused at once. They share one audit. */
  #sharedAudit(stream: string): Promise<unknown> {
    const audit = this.#audits.get(stream) ?? this.audit(stream).finally(() => this.#audits.delete(stream));
    this.#audits.set(stream, audit);
    return audit;
  }

  async #execute(stream: string, command: BudgetCommand): Promise<BudgetState> {
    const { state } = await this.#journal.execute(stream, command);
    return state;
  }
}
