// The published versions of one Definition.
import {
  definitionEvent,
  hashOf,
  type Definition,
  type DefinitionEvent,
  type DefinitionEventBody,
} from '@belay/contracts';
import { z } from 'zod';
import type { Decider } from './decider.ts';
import { agentPart, folderMayChange, type FolderPast } from './publishing.ts';

export interface VersionsState {
  /** From version 1 on. `seq` is the place of its event in the stream. */
  readonly versions: readonly { readonly hash: string; readonly seq: number }[];
  /** The first version since it was last retired. Beyond the last version, it is retired now. */
  readonly liveFrom: number;
  readonly events: number;
}

export interface Publish {
  readonly definition: Definition;
  readonly by: string;
  /** Set when a folder publishes by itself, and so may be stale. */
  readonly folder?: FolderPast | undefined;
  /** The version that an earlier release compiled from the same files. */
  readonly recompiledFrom?: number | undefined;
}

export interface Retire {
  readonly name: string;
  readonly version: number;
  readonly by: string;
}

export type VersionsCommand =
  | ({ readonly type: 'publish' } & Publish)
  | ({ readonly type: 'retire' } & Retire);

export const NO_VERSIONS: VersionsState = { versions: [], liveFrom: 1, events: 0 };

export const versionsDecider: Decider<VersionsState, VersionsCommand, DefinitionEvent> = {
  schema: definitionEvent,
  initialState: NO_VERSIONS,
  evolve: evolveVersions,
  decide: (state, command) =>
    command.type === 'publish' ? decideVersions(state, command) : decideRetirement(state, command),
  ignoresContent: true,
  checkpoint: {
    fold: 'versions.1',
    schema: z.object({
      versions: z.array(z.object({ hash: z.string(), seq: z.int() })),
      liveFrom: z.int(),
      events: z.int(),
    }),
    weigh: ({ versions }) => 100 * versions.length,
  },
};

export function definitionStream(name: string): string {
  return `definition-${name}`;
}

/** The version that new runs get. */
export function liveVersion({ versions, liveFrom }: VersionsState): number | undefined {
  return versions.length >= liveFrom ? versions.length : undefined;
}

export function evolveVersions(state: VersionsState, event: DefinitionEventBody): VersionsState {
  const { versions, events: seq } = state;
  return event.type === 'definition_retired'
    ? { versions, liveFrom: versions.length + 1, events: seq + 1 }
    : { ...state, versions: [...versions, { hash: event.definitionHash, seq }], events: seq + 1 };
}

export function decideVersions(
  state: VersionsState,
  { definition, by, folder, recompiledFrom }: Publish,
): DefinitionEventBody[] {
  const definitionHash = hashOf(definition);
  const hashes = state.versions.map(({ hash }) => hash);
  const current = liveVersion(state);
  const live = current === undefined ? undefined : hashes.at(-1);
  if (live === definitionHash) return [];
  const isNew = !hashes.includes(definitionHash) && (recompiledFrom ?? current) === current;
  const change = { part: agentPart(definition.name), live, wanted: definitionHash, isNew };
  if (folder && !folderMayChange(folder, change)) return [];
  const version = hashes.length + 1;
  return [
    { type: 'definition_published', name: definition.name, version, definitionHash, by, content: definition },
  ];
}

/** Does nothing if a later version has been published meanwhile. */
export function decideRetirement(state: VersionsState, { name, version, by }: Retire): DefinitionEventBody[] {
  return liveVersion(state) === version ? [{ type: 'definition_retired', name, by }] : [];
}
