import type { TriggerHistory } from '@belay/contracts';
import { News, type Connection } from '@belay/store';
import { definitions, lastVersions, latestVersions, type LatestVersion } from './definitions.ts';
import { openFile, ProjectionSet, type OpenFile } from './projection-set.ts';
import type { Projection, Table } from './projection.ts';
import type { ProjectorSources } from './projector.ts';
import { historyOf, triggers } from './triggers.ts';
import {
  countActive,
  dueWakeups,
  markNoticed,
  openRunsOfKey,
  saveWakeups,
  wakeBusy,
  wakeups,
  type DueQuery,
  type DueStream,
  type Wakeup,
} from './wakeups.ts';

/**
 * What timers and triggers read: the wake-ups, the live definitions and each trigger's last firing. It has a file of
 * its own, so that no list can hold it up, and it folds only the few events that begin, pause or end something.
 */
export class WakeupIndex extends ProjectionSet {
  readonly #unsaved = new Map<string, Wakeup>();
  readonly #news: News;

  private constructor(file: OpenFile) {
    super(file);
    this.#news = new News(file.store);
  }

  static async open(file: string | Connection, sources: ProjectorSources): Promise<WakeupIndex> {
    return new WakeupIndex(await openFile(file, sources, [wakeups, definitions, triggers]));
  }

  latestVersions(): Promise<LatestVersion[]> {
    return this.projector.read(definitions.name, latestVersions);
  }

  /** The same, with the definitions that are retired. */
  everyLastVersion(): Promise<LatestVersion[]> {
    return this.projector.read(definitions.name, lastVersions);
  }

  /** As of the last catch-up, which every sweep makes. */
  knownVersions(): LatestVersion[] {
    return latestVersions(this.#table(definitions));
  }

  /** The same, with the definitions that are retired. */
  lastVersions(): LatestVersion[] {
    return lastVersions(this.#table(definitions));
  }

  async definitionNames(): Promise<string[]> {
    return (await this.latestVersions()).map(({ name }) => name);
  }

  triggerHistory(definition: string, trigger: string): Promise<TriggerHistory> {
    return this.projector.read(triggers.name, (table) => historyOf(table, definition, trigger));
  }

  openRunsOfKey(keyId: string): Promise<string[]> {
    return this.projector.read(wakeups.name, (table) => openRunsOfKey(table, keyId));
  }

  async dueStreams(query: DueQuery): Promise<DueStream[]> {
    await this.#catchUpAndSave();
    const due = dueWakeups(this.#table(), query);
    if (due.length > 0) await this.projector.writeWhenFree(() => markNoticed(this.#table(), due));
    return due;
  }

  /** How many runs neither wait nor queue, as of the last `dueStreams`. */
  activeRuns(partitions: readonly number[]): number {
    return countActive(this.#table(), partitions);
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

  /** For when announced work, or another ledger's wake-ups, may have been lost. */
  async wakeBusy(partitions: readonly number[]): Promise<void> {
    await this.#catchUpAndSave();
    await this.projector.writeWhenFree(() => wakeBusy(this.#table(), partitions));
  }

  protected override beforeClosing(): void {
    // There is no time to catch up, so a stream that is done keeps its row. See `#catchUpAndSave`.
    const open = new Map([...this.#unsaved].filter(([, { at }]) => at !== 'never'));
    if (open.size > 0) this.projector.write(() => saveWakeups(this.#table(), open));
  }

  async #catchUpAndSave(): Promise<void> {
    const saving = new Map(this.#unsaved);
    // Fold a stream's end before its row goes. Otherwise a store that is restored to before that end would still match
    // the index's anchor, and the stream would never be looked at again.
    if (saving.size > 0) this.#news.forget();
    await this.#news.ifAny(() => this.projector.read(wakeups.name, () => {}));
    if (saving.size > 0) await this.projector.writeWhenFree(() => saveWakeups(this.#table(), saving));
    for (const [stream, wakeup] of saving)
      if (this.#unsaved.get(stream) === wakeup) this.#unsaved.delete(stream);
  }

  #table({ name }: Projection = wakeups): Table {
    return this.projector.copies.tableOf(this.projector.live(name));
  }
}
