import type { Approval, ApprovalPage, ApprovalQuery, RunPage, RunQuery } from '@belay/contracts';
import { openDatabase, type Connection } from '@belay/store';
import { approvals, findApproval, listApprovals } from './approvals.ts';
import { budgets, budgetUses, type KeyUse } from './budgets.ts';
import { definitionNames, definitions } from './definitions.ts';
import { Projector, type ProjectorSources } from './projector.ts';
import { listRuns, runs } from './runs.ts';
import { dueWakeups, saveWakeups, wakeAllBusy, wakeups, type Wakeup } from './wakeups.ts';

/** The projections beside one ledger. Every query catches up first, so a caller reads its own writes. */
export class Views {
  readonly #database: Connection;
  readonly #projector: Projector;
  #unsaved = new Map<string, Wakeup>();

  private constructor(database: Connection, projector: Projector) {
    this.#database = database;
    this.#projector = projector;
  }

  static async open(file: string, sources: ProjectorSources): Promise<Views> {
    // Not synced at each commit: whatever a power cut takes is folded again.
    const database = openDatabase(file, { synchronous: 'NORMAL' });
    return new Views(
      database,
      await Projector.open(database, sources, [runs, approvals, budgets, definitions, wakeups]),
    );
  }

  async runs(query: RunQuery): Promise<RunPage> {
    return listRuns(await this.#current(), query);
  }

  async approvals(query: ApprovalQuery): Promise<ApprovalPage> {
    return listApprovals(await this.#current(), query);
  }

  async approval(approvalId: string): Promise<Approval | undefined> {
    return findApproval(await this.#current(), approvalId);
  }

  async budgetUses(name: string, window: string, key: string | undefined): Promise<KeyUse[]> {
    return budgetUses(await this.#current(), name, window, key);
  }

  async definitionNames(): Promise<string[]> {
    return definitionNames(await this.#current());
  }

  async dueStreams(now: number, limit: number): Promise<{ stream: string; seq: number }[]> {
    return dueWakeups(await this.#current(), now, limit);
  }

  /** Kept in memory until the next query, since a busy run changes its wake-up many times a second. */
  setWakeup(stream: string, wakeup: Wakeup): void {
    if (wakeup.seq >= (this.#unsaved.get(stream)?.seq ?? -1)) this.#unsaved.set(stream, wakeup);
  }

  /** For a look that failed, perhaps after it had set a later wake-up. */
  retryAt(stream: string, seq: number, at: number): void {
    this.#unsaved.set(stream, { seq: Math.max(seq, this.#unsaved.get(stream)?.seq ?? -1), at });
  }

  /** For when announced work may have been lost. */
  async wakeAllBusy(): Promise<void> {
    wakeAllBusy(await this.#current());
  }

  async close(): Promise<void> {
    await this.#current().catch(() => {});
    this.#database.close();
  }

  async #current(): Promise<Connection> {
    if (this.#unsaved.size > 0) {
      this.#database.transaction(() => saveWakeups(this.#database, this.#unsaved)).immediate();
      this.#unsaved = new Map();
    }
    await this.#projector.catchUp();
    return this.#database;
  }
}
