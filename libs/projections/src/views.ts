import {
  refuse,
  RefusedError,
  shorten,
  type Approval,
  type ApprovalPage,
  type ApprovalQuery,
  type BudgetPageQuery,
  type CustomProjection,
  type EntryPage,
  type EntryQuery,
  type ProjectionEntry,
  type ProjectionStatus,
  type Rebuild,
  type RunPage,
  type RunQuery,
  type TriggerHistory,
  type VersionUsage,
  type UsageQuery,
} from '@belay/contracts';
import type { Connection } from '@belay/store';
import { approvals, findApproval, listApprovals } from './approvals.ts';
import { budgets, budgetUses, type BudgetWindow, type KeyUsePage } from './budgets.ts';
import { findEntry, fromCustom, listEntries } from './custom.ts';
import { definitions, latestVersions, type LatestVersion } from './definitions.ts';
import { openProjectionsFile } from './file.ts';
import { memory, memoryKeys } from './memory.ts';
import type { Table } from './projection.ts';
import { Projector, type ProjectorSources } from './projector.ts';
import { Rebuilds } from './rebuilds.ts';
import { refs, runsWithRef } from './refs.ts';
import { seals, sealsOf } from './seals.ts';
import { listRuns, runs } from './runs.ts';
import { liveStatus, problemOf, statusOf } from './status.ts';
import { historyOf, triggers } from './triggers.ts';
import { readUsage, usage } from './usage.ts';
import {
  countActive,
  dueWakeups,
  markNoticed,
  openRunsOfKey,
  saveWakeups,
  wakeAllBusy,
  wakeups,
  type Wakeup,
} from './wakeups.ts';

/** A new one also needs its name in `BUILT_IN_PROJECTIONS`, so that no user's projection takes it. */
const BUILT_IN = [runs, approvals, budgets, definitions, wakeups, triggers, refs, usage, seals, memory];

/** The projections beside one ledger. Every query catches up first, so a caller reads its own writes. */
export class Views {
  readonly #database: Connection;
  readonly #projector: Projector;
  readonly #rebuilds: Rebuilds;
  #customNames: readonly string[] = [];
  #unusedRetired = false;
  #unsaved = new Map<string, Wakeup>();

  private constructor(database: Connection, projector: Projector) {
    this.#database = database;
    this.#projector = projector;
    this.#rebuilds = new Rebuilds(projector);
  }

  /** `file` is a path, or a database that is open already and has the file's schema. */
  static async open(file: string | Connection, sources: ProjectorSources): Promise<Views> {
    const onReplace = (): void =>
      sources.logger?.warn(
        { file },
        'The projections file cannot be used, so it is being rebuilt from the log.',
      );
    const database = typeof file === 'string' ? openProjectionsFile(file, onReplace) : file;
    try {
      return new Views(database, await Projector.open(database, sources, BUILT_IN));
    } catch (error) {
      database.close();
      throw error;
    }
  }

  /** Sets the users' own projections. */
  define(custom: readonly CustomProjection[]): void {
    this.#projector.use([...BUILT_IN, ...custom.map(fromCustom)]);
    this.#customNames = custom.map(({ name }) => name);
    this.#unusedRetired = false;
  }

  runs(query: RunQuery): Promise<RunPage> {
    return this.#projector.read(runs.name, (table) => listRuns(table, query));
  }

  approvals(query: ApprovalQuery): Promise<ApprovalPage> {
    return this.#projector.read(approvals.name, (table) => listApprovals(table, query));
  }

  approval(approvalId: string): Promise<Approval | undefined> {
    return this.#projector.read(approvals.name, (table) => findApproval(table, approvalId));
  }

  budgetUses(current: readonly BudgetWindow[], query: BudgetPageQuery): Promise<KeyUsePage> {
    return this.#projector.read(budgets.name, (table) => budgetUses(table, current, query));
  }

  latestVersions(): Promise<LatestVersion[]> {
    return this.#projector.read(definitions.name, latestVersions);
  }

  async definitionNames(): Promise<string[]> {
    return (await this.latestVersions()).map(({ name }) => name);
  }

  triggerHistory(definition: string, trigger: string): Promise<TriggerHistory> {
    return this.#projector.read(triggers.name, (table) => historyOf(table, definition, trigger));
  }

  runsWithRef(ref: string): Promise<string[]> {
    return this.#projector.read(refs.name, (table) => runsWithRef(table, ref));
  }

  usage(query: UsageQuery): Promise<VersionUsage[]> {
    return this.#projector.read(usage.name, (table) => readUsage(table, query));
  }

  memoryKeys(definition: string, after: string, limit: number): Promise<string[]> {
    return this.#projector.read(memory.name, (table) => memoryKeys(table, definition, after, limit));
  }

  openRunsOfKey(keyId: string): Promise<string[]> {
    return this.#projector.read(wakeups.name, (table) => openRunsOfKey(table, keyId));
  }

  sealsOf(stream: string): Promise<number[]> {
    return this.#projector.read(seals.name, (table) => sealsOf(table, stream));
  }

  entries(name: string, query: EntryQuery): Promise<EntryPage> {
    return this.#readCustom(name, (table) => listEntries(table, query));
  }

  entry(name: string, key: string): Promise<ProjectionEntry | undefined> {
    return this.#readCustom(name, (table) => findEntry(table, key));
  }

  async dueStreams(
    now: number,
    limit: number,
    withTriggers = false,
  ): Promise<{ stream: string; seq: number }[]> {
    this.#saveWakeups();
    const due = await this.#projector.read(wakeups.name, (table) =>
      dueWakeups(table, now, limit, withTriggers),
    );
    if (due.length > 0) this.#writeWakeups((table) => markNoticed(table, due));
    return due;
  }

  /** How many runs neither wait nor queue, as of the last `dueStreams`. */
  activeRuns(): number {
    const projector = this.#projector;
    return countActive(projector.copies.tableOf(projector.live(wakeups.name)));
  }

  /** Kept in memory until the next sweep, since a busy run changes its wake-up many times a second. */
  setWakeup(stream: string, wakeup: Wakeup): void {
    if (wakeup.seq >= (this.#unsaved.get(stream)?.seq ?? -1)) this.#unsaved.set(stream, wakeup);
  }

  /** For a look that failed, perhaps after it had set a later wake-up. */
  retryAt(stream: string, seq: number, at: number): void {
    const unsaved = this.#unsaved.get(stream);
    this.#unsaved.set(stream, { seq: Math.max(seq, unsaved?.seq ?? -1), at, active: unsaved?.active });
  }

  /** For when announced work may have been lost. */
  async wakeAllBusy(): Promise<void> {
    this.#saveWakeups();
    await this.#projector.read(wakeups.name, () => {});
    this.#writeWakeups(wakeAllBusy);
  }

  /** For a ledger at work to call often: keeps every copy near the end of the log, and clears away old ones. */
  tend(): void {
    const projector = this.#projector;
    if (!this.#unusedRetired) projector.retireUnused();
    this.#unusedRetired = true;
    projector.keepUp();
    if (projector.copies.old().length > 0) projector.write(() => projector.copies.shrinkOld());
  }

  status(): Promise<ProjectionStatus[]> {
    return Promise.all(this.#projector.names.map((name) => statusOf(this.#projector, name)));
  }

  /** Each of Belay's own projections that is stopped or far behind. A user's never makes a ledger unready. */
  async problems(): Promise<string[]> {
    const statuses = await Promise.all(BUILT_IN.map(({ name }) => liveStatus(this.#projector, name)));
    return statuses.flatMap((status) => problemOf(status) ?? []);
  }

  /** Begins to rebuild one projection, or all. */
  startRebuild(rebuildId: string, name: string | undefined): Rebuild {
    const { names } = this.#projector;
    if (name !== undefined && !names.includes(name))
      throw unknownName(name, `The projections are ${names.join(', ')}.`);
    return this.#rebuilds.start(rebuildId, name === undefined ? names : [name]);
  }

  readRebuild(rebuildId: string): Rebuild | undefined {
    return this.#rebuilds.read(rebuildId);
  }

  async close(): Promise<void> {
    const projector = this.#projector;
    await projector.close();
    if (!this.#database.open) return;
    try {
      this.#saveWakeups();
      // A command that ran with no server never tends.
      for (const copy of projector.copies.old()) projector.write(() => projector.copies.drop(copy));
    } finally {
      this.#database.close();
    }
  }

  /** Refuses, where Belay's own would wait: the ledger is ready however far behind this one is. */
  async #readCustom<Result>(name: string, query: (table: Table) => Result): Promise<Result> {
    if (!this.#customNames.includes(name)) {
      const known = this.#customNames.join(', ') || 'none';
      throw unknownName(name, `Only those from the definitions folder can be read, and it has ${known}.`);
    }
    const status = await liveStatus(this.#projector, name);
    const problem = problemOf(status);
    if (problem === undefined) return this.#projector.read(name, query);
    throw new RefusedError(refuse(status.state === 'failed' ? 'conflict' : 'unavailable', problem));
  }

  #saveWakeups(): void {
    if (this.#unsaved.size === 0) return;
    this.#writeWakeups((table) => saveWakeups(table, this.#unsaved));
    this.#unsaved = new Map();
  }

  #writeWakeups(change: (table: Table) => void): void {
    const projector = this.#projector;
    projector.write(() => change(projector.copies.tableOf(projector.live(wakeups.name))));
  }
}

function unknownName(name: string, hint: string): RefusedError {
  return new RefusedError(
    refuse('not_found', `There is no projection ${JSON.stringify(shorten(name, 128))} here. ${hint}`),
  );
}
