import {
  budgetPage,
  definitionVersion,
  entryPage,
  erasure,
  halt,
  keptNote,
  keyDetails,
  legalHold,
  liveAfter,
  notePage,
  placedLegalHold,
  projectionEntry,
  published,
  rebuild,
  retired,
  type BudgetPage,
  type BudgetPageQuery,
  type BudgetQuery,
  type BudgetUse,
  type Bundle,
  type DefinitionInfo,
  type DefinitionVersion,
  type EntryPage,
  type EntryQuery,
  type Erasure,
  type ErasureRequest,
  type Halt,
  type HaltRequest,
  type KeptNote,
  type KeyDetails,
  type KeyInfo,
  type KeyRequest,
  type LegalHold,
  type LegalHoldRequest,
  type LiveAfter,
  type NotePage,
  type NoteQuery,
  type PlacedLegalHold,
  type ProjectionEntry,
  type ProjectionStatus,
  type Published,
  type Rebuild,
  type RefusedEdit,
  type Retired,
  type Role,
  type RollbackRequest,
  type Rollout,
  type TriggerStatus,
} from '@belay/contracts';
import { allBudgets } from './budgets.ts';
import {
  definitionList,
  haltList,
  keyList,
  legalHoldList,
  newKey,
  projectionList,
  refusedEditReply,
  roleList,
  rolloutList,
  triggerList,
} from './replies.ts';
import type { CallOptions, NewKey } from './types.ts';
import { RunClient } from './run-client.ts';

/** Belay's HTTP API. Every failure is a `BelayError`, except that an aborted call throws its signal's reason. */
export class BelayClient extends RunClient {
  async listKeys(): Promise<KeyInfo[]> {
    return (await this.http.json(keyList, { path: ['keys'] })).keys;
  }

  async listRoles(): Promise<Role[]> {
    return (await this.http.json(roleList, { path: ['roles'] })).roles;
  }

  createKey(grant: KeyRequest): Promise<NewKey> {
    return this.http.json(newKey, { method: 'POST', path: ['keys'], body: grant });
  }

  /** With the runs that revoking it would cancel. */
  readKey(keyId: string): Promise<KeyDetails> {
    return this.http.json(keyDetails, { path: ['keys', keyId] });
  }

  /** Replaces the key's secret. Its id, name, runs and threads stay. */
  rotateKey(keyId: string): Promise<NewKey> {
    return this.http.json(newKey, { method: 'POST', path: ['keys', keyId, 'rotate'], body: {} });
  }

  /** Cancels the key's unfinished runs too, and names them. */
  revokeKey(keyId: string): Promise<KeyDetails> {
    return this.http.json(keyDetails, { method: 'DELETE', path: ['keys', keyId] });
  }

  /** One page of the notes in a definition's memory, by key. */
  listNotes(definition: string, query: NoteQuery = {}): Promise<NotePage> {
    return this.http.json(notePage, { path: ['definitions', definition, 'notes'], query });
  }

  /** Keeps a note out of later prompts. `key` is the note's own, which is null in shared memory. */
  deleteNote(definition: string, { id, key }: Pick<KeptNote, 'id' | 'key'>): Promise<KeptNote> {
    const path = ['definitions', definition, 'notes', id];
    return this.http.json(keptNote, { method: 'DELETE', path, query: { key: key ?? undefined } });
  }

  /** The halts in force that bind the caller. */
  async listHalts(): Promise<Halt[]> {
    return (await this.http.json(haltList, { path: ['halts'] })).halts;
  }

  /** Parks the runs of a tool, a definition or, with neither, everything. */
  placeHalt(request: HaltRequest = {}): Promise<Halt> {
    return this.http.json(halt, { method: 'POST', path: ['halts'], body: request });
  }

  liftHalt(haltId: string): Promise<Halt> {
    return this.http.json(halt, { method: 'DELETE', path: ['halts', haltId] });
  }

  /** Every key of every budget, however many pages that takes. */
  listBudgets(query: BudgetQuery = {}): Promise<BudgetUse[]> {
    return allBudgets((cursor) => this.listBudgetPage({ ...query, cursor }));
  }

  listBudgetPage(query: Partial<BudgetPageQuery> = {}): Promise<BudgetPage> {
    return this.http.json(budgetPage, { path: ['budgets'], query });
  }

  async listProjections(): Promise<ProjectionStatus[]> {
    return (await this.http.json(projectionList, { path: ['projections'] })).projections;
  }

  /** One page of a projection made with `defineProjection`, by key. */
  listEntries(name: string, query: Partial<EntryQuery> = {}): Promise<EntryPage> {
    return this.http.json(entryPage, { path: ['projections', name], query });
  }

  readEntry(name: string, key: string): Promise<ProjectionEntry> {
    return this.http.json(projectionEntry, { path: ['projections', name, key] });
  }

  /** Begins to rebuild one projection, or all. `readRebuild` tells how far it has come. */
  startRebuild(name?: string): Promise<Rebuild> {
    return this.http.json(rebuild, { method: 'POST', path: ['rebuilds'], body: { name } });
  }

  readRebuild(rebuildId: string): Promise<Rebuild> {
    return this.http.json(rebuild, { path: ['rebuilds', rebuildId] });
  }

  /** Begins to erase a person's runs, or one run. `readErasure` tells how far it has come. */
  erase(request: ErasureRequest): Promise<Erasure> {
    return this.http.json(erasure, { method: 'POST', path: ['erasures'], body: request });
  }

  readErasure(erasureId: string): Promise<Erasure> {
    return this.http.json(erasure, { path: ['erasures', erasureId] });
  }

  /** Keeps a person's runs, or one run, from erasure and retention. */
  placeLegalHold(request: LegalHoldRequest): Promise<PlacedLegalHold> {
    return this.http.json(placedLegalHold, { method: 'POST', path: ['legal-holds'], body: request });
  }

  /** The erasures that wait for it go on. */
  releaseLegalHold(legalHoldId: string): Promise<LegalHold> {
    return this.http.json(legalHold, { method: 'DELETE', path: ['legal-holds', legalHoldId] });
  }

  /** With those that were released. */
  async listLegalHolds(): Promise<LegalHold[]> {
    return (await this.http.json(legalHoldList, { path: ['legal-holds'] })).legalHolds;
  }

  /** The bytes of a person's data, as JSON Lines. */
  exportSubject(subject: string, { signal }: CallOptions = {}): AsyncGenerator<Uint8Array> {
    return this.http.stream({ method: 'POST', path: ['exports'], body: { subject }, signal });
  }

  async listDefinitions(): Promise<DefinitionInfo[]> {
    return (await this.http.json(definitionList, { path: ['definitions'] })).definitions;
  }

  /** Its triggers stop and it takes no new runs, until it is published again. */
  retireDefinition(name: string): Promise<Retired> {
    return this.http.json(retired, { method: 'DELETE', path: ['definitions', name] });
  }

  /** By default the latest version. Without `admin`, literal secrets are hidden. */
  readDefinition(name: string, version?: number): Promise<DefinitionVersion> {
    return this.http.json(definitionVersion, { path: ['definitions', name], query: { version } });
  }

  /** Null unless the server watches a definitions folder that now has errors. */
  async readRefusedEdit(): Promise<RefusedEdit | null> {
    return (await this.http.json(refusedEditReply, { path: ['refused-edit'] })).refusedEdit;
  }

  async listTriggers(definition: string): Promise<TriggerStatus[]> {
    return (await this.http.json(triggerList, { path: ['definitions', definition, 'triggers'] })).triggers;
  }

  /**
   * Publishes a compiled definitions folder, as `belay publish` does. With `traffic`, new versions are rolled out. Only
   * `force` brings back what was rolled back.
   */
  publish(
    bundle: Bundle,
    { traffic, force }: { traffic?: number | undefined; force?: boolean | undefined } = {},
  ): Promise<Published> {
    return this.http.json(published, {
      method: 'POST',
      path: ['definitions'],
      query: { traffic, force: force ? 'true' : undefined },
      body: bundle,
    });
  }

  /** The latest rollout of each definition that has had one, with both of its sides. */
  async listRollouts(definition?: string): Promise<Rollout[]> {
    return (await this.http.json(rolloutList, { path: ['rollouts'], query: { definition } })).rollouts;
  }

  /** Gives the candidate of a rollout every new run. */
  promoteVersion(name: string, version: number): Promise<LiveAfter> {
    return this.http.json(liveAfter, {
      method: 'POST',
      path: ['definitions', name, 'promote'],
      body: { version },
    });
  }

  /** Rolls back the candidate of a rollout or, with no rollout, the live version. Safe to repeat. */
  rollBackVersion(name: string, request: RollbackRequest): Promise<LiveAfter> {
    return this.http.json(liveAfter, {
      method: 'POST',
      path: ['definitions', name, 'rollback'],
      body: request,
    });
  }
}
