import {
  refuse,
  RefusedError,
  type Approval,
  type ApprovalPage,
  type BudgetPageQuery,
  type CustomProjections,
  type EntryPage,
  type EntryQuery,
  type ProjectionEntry,
  type ProjectionStatus,
  type Rebuild,
  type ReplyOf,
  type RequestOf,
  type RunPage,
  type VersionUsage,
  type Viewer,
} from '@belay/contracts';
import type { ThreadResult } from '@belay/core';
import type { Connection } from '@belay/store';
import { approvals, findApproval, listApprovals } from './approvals.ts';
import { budgets, budgetUses, type BudgetWindow, type KeyUsePage } from './budgets.ts';
import { findEntry, fromCustom, listEntries } from './custom.ts';
import { endedRuns } from './ended-runs.ts';
import { erasureIndex, linked } from './erasure-index.ts';
import { laterRuns, readMessages } from './later-messages.ts';
import { memory, memoryKeys } from './memory.ts';
import type { Table } from './projection.ts';
import { openFile, ProjectionSet, unknownProjection } from './projection-set.ts';
import type { ProjectorSources } from './projector.ts';
import { refs, runsWithRef } from './refs.ts';
import { rollouts, runningRollouts, threadResults } from './rollouts.ts';
import { Scrubber } from './scrubber.ts';
import { seals, sealsOf } from './seals.ts';
import { countingOf, listRuns } from './run-list.ts';
import { runs } from './runs.ts';
import { liveStatus, problemOf, statusInTime, statusOf, unloadedStatus } from './status.ts';
import { readShares, readUsage, usage } from './usage.ts';

/** A new one also needs its name in `BUILT_IN_PROJECTIONS`, so that no user's projection takes it. */
const BUILT_IN = [runs, approvals, budgets, refs, usage, seals, memory, erasureIndex, rollouts];

/** The lists, and users' projections. Every query catches up first, so a caller reads its own writes. */
export class Views extends ProjectionSet {
  #custom: CustomProjections | undefined = { loaded: [], failed: new Map() };
  #load: (() => Promise<void>) | undefined;
  #loading: Promise<void> | undefined;
  readonly #scrubber = new Scrubber(
    this.projector,
    BUILT_IN.map(({ name }) => name),
  );

  static async open(file: string | Connection, sources: ProjectorSources): Promise<Views> {
    return new Views(await openFile(file, sources, BUILT_IN));
  }

  /** Sets the users' own projections. */
  define(custom: CustomProjections): void {
    this.use([...BUILT_IN, ...custom.loaded.map(fromCustom)]);
    this.#custom = custom;
  }

  /** `load` calls `define`. It starts when a user's projection is first needed, and Belay's own do not wait for it. */
  defineWith(load: () => Promise<void>): void {
    this.#custom = undefined;
    this.#load = load;
  }

  /** Resolves once the users' projections are known. */
  async defined(): Promise<void> {
    if (this.#custom === undefined)
      await (this.#loading ??= this.#load?.().finally(() => (this.#loading = undefined)));
  }

  override maintain(): void {
    // A failure meets the next query too, which reports it.
    this.defined().catch(() => {});
    super.maintain();
    if (this.#custom) this.#scrubber.keepUp();
  }

  override async status(): Promise<ProjectionStatus[]> {
    await this.defined();
    const unloaded = [...(this.#custom?.failed ?? [])].map(([name, error]) => unloadedStatus(name, error));
    const loaded = this.names.map((name) =>
      (this.#isCustom(name) ? statusInTime : statusOf)(this.projector, name),
    );
    return [...(await Promise.all(loaded)), ...unloaded];
  }

  override async covers(name: string | undefined): Promise<boolean> {
    await this.defined();
    return (name !== undefined && this.#custom?.failed.has(name)) || super.covers(name);
  }

  override startRebuild(rebuildId: string, name: string | undefined): Rebuild {
    if (name !== undefined) this.#refuseUnloaded(name);
    return super.startRebuild(rebuildId, name);
  }

  async runs(query: RequestOf<'list_runs'>): Promise<RunPage> {
    const page = await this.projector.read(runs.name, (table) => listRuns(table, query));
    const counting = countingOf(query);
    if (counting === undefined) return page;
    const runIds = page.runs.map(({ runId }) => runId);
    const shares = await this.projector.read(usage.name, (table) => readShares(table, runIds, counting));
    return { ...page, shares };
  }

  endedRuns(query: RequestOf<'find_ended_runs'>): Promise<ReplyOf<'find_ended_runs'>> {
    return this.projector.read(runs.name, (table) => endedRuns(table, query));
  }

  async approvals(query: RequestOf<'list_approvals'>): Promise<ApprovalPage> {
    const page = await this.projector.read(approvals.name, (table) => listApprovals(table, query));
    return { ...page, approvals: await this.#withLaterMessages(page.approvals) };
  }

  async approval(approvalId: string, viewer?: Viewer): Promise<Approval | undefined> {
    const found = await this.projector.read(approvals.name, (table) =>
      findApproval(table, approvalId, viewer),
    );
    return found && (await this.#withLaterMessages([found]))[0];
  }

  budgetUses(current: readonly BudgetWindow[], query: BudgetPageQuery): Promise<KeyUsePage> {
    return this.projector.read(budgets.name, (table) => budgetUses(table, current, query));
  }

  runsWithRef(ref: string): Promise<string[]> {
    return this.projector.read(refs.name, (table) => runsWithRef(table, ref));
  }

  usage(query: RequestOf<'read_usage'>): Promise<VersionUsage[]> {
    return this.projector.read(usage.name, (table) => readUsage(table, query));
  }

  /** The definitions whose rollout was running at the last catch-up. */
  knownRollouts(): string[] {
    return runningRollouts(this.projector.copies.tableOf(this.projector.live(rollouts.name)));
  }

  eachThread(definition: string, version: number, visit: (thread: ThreadResult) => void): Promise<void> {
    return this.projector.read(rollouts.name, (table) => {
      for (const thread of threadResults(table, definition, version)) visit(thread);
    });
  }

  memoryKeys(definition: string, after: string, limit: number): Promise<string[]> {
    return this.projector.read(memory.name, (table) => memoryKeys(table, definition, after, limit));
  }

  sealsOf(stream: string): Promise<number[]> {
    return this.projector.read(seals.name, (table) => sealsOf(table, stream));
  }

  linked(keys: string[]): Promise<string[][]> {
    return this.projector.read(erasureIndex.name, (table) => linked(table, keys));
  }

  /** Null while this file still holds something that the erasure has removed, and then what may be left in it. */
  async scrub(erasureStream: string): Promise<string[] | null> {
    await this.defined();
    return this.#scrubber.scrub(erasureStream);
  }

  entries(name: string, query: EntryQuery): Promise<EntryPage> {
    return this.#readCustom(name, (table) => listEntries(table, query));
  }

  entry(name: string, key: string): Promise<ProjectionEntry | undefined> {
    return this.#readCustom(name, (table) => findEntry(table, key));
  }

  /** A projection that cannot be loaded keeps its rows, to go on from once it is mended. */
  protected override knowsAll(): boolean {
    return this.#custom?.failed.size === 0;
  }

  async #withLaterMessages(listed: Approval[]): Promise<Approval[]> {
    const waiting = listed.filter(({ kind, status }) => kind === 'review' && status === 'pending');
    if (waiting.length === 0) return listed;
    const later = await this.projector.read(runs.name, (table) =>
      laterRuns(
        table,
        waiting.map(({ runId }) => runId),
      ),
    );
    for (const [index, approval] of waiting.entries()) {
      const messages = await readMessages(this.store, later[index] ?? []);
      if (messages.length > 0) approval.laterMessages = messages;
    }
    return listed;
  }

  #isCustom(name: string): boolean {
    return this.#custom?.loaded.some((it) => it.name === name) ?? false;
  }

  #refuseUnloaded(name: string): void {
    const error = this.#custom?.failed.get(name);
    if (error !== undefined) throw new RefusedError(refuse('conflict', error));
  }

  /**
   * Refuses if a user's projection is far behind. Belay's own make a query wait, but a user's has no part in the
   * ledger's readiness.
   */
  async #readCustom<Result>(name: string, query: (table: Table) => Result): Promise<Result> {
    await this.defined();
    this.#refuseUnloaded(name);
    if (!this.#isCustom(name)) {
      const known = this.#custom?.loaded.map((it) => it.name).join(', ') || 'none';
      throw unknownProjection(
        name,
        `Only those from the definitions folder can be read, and it has ${known}.`,
      );
    }
    const status = await liveStatus(this.projector, name);
    const problem = problemOf(status);
    if (problem === undefined) return this.projector.read(name, query);
    throw new RefusedError(refuse(status.state === 'failed' ? 'conflict' : 'unavailable', problem));
  }
}
