// Publishing, promoting, rolling back and retiring the versions of one Definition.
import {
  definitionEvent,
  hashOf,
  refuse,
  type Definition,
  type DefinitionEvent,
  type DefinitionEventBody,
  type Measure,
  type Refusal,
} from '@belay/contracts';
import type { Decider } from './decider.ts';
import { agentPart, folderMayChange, type FolderPast } from './publishing.ts';
import {
  evolveVersions,
  liveBefore,
  liveVersion,
  NO_VERSIONS,
  rolledBackIn,
  runningRollout,
  versionsState,
  type VersionsState,
} from './versions-state.ts';

export interface Publish {
  readonly definition: Definition;
  readonly by: string;
  /** Set when a folder publishes by itself, and so may be stale. */
  readonly folder?: FolderPast | undefined;
  /** The version that an earlier release compiled from the same files. */
  readonly recompiledFrom?: number | undefined;
  /** The share of new threads that it gets, as a candidate. */
  readonly traffic?: number | undefined;
  /** Publishes it even if it was rolled back. */
  readonly force?: boolean | undefined;
}

export interface Retire {
  readonly name: string;
  readonly version: number;
  readonly by: string;
}

export interface Switch extends Retire {
  readonly type: 'promote' | 'roll_back';
  readonly reason?: string | undefined;
  readonly evidence?: Measure[] | undefined;
}

export type VersionsCommand =
  | ({ readonly type: 'publish' } & Publish)
  | ({ readonly type: 'retire' } & Retire)
  | Switch;

export const versionsDecider: Decider<VersionsState, VersionsCommand, DefinitionEvent> = {
  schema: definitionEvent,
  initialState: NO_VERSIONS,
  evolve: evolveVersions,
  decide(state, command) {
    if (command.type === 'publish') return decideVersions(state, command);
    if (command.type === 'retire') return decideRetirement(state, command);
    return command.type === 'promote' ? decidePromotion(state, command) : decideRollback(state, command);
  },
  ignoresContent: true,
  checkpoint: { fold: 'versions.2', schema: versionsState, weigh: ({ versions }) => 100 * versions.length },
};

export function decideVersions(state: VersionsState, command: Publish): DefinitionEventBody[] | Refusal {
  const { definition, by, traffic } = command;
  const { name } = definition;
  const definitionHash = hashOf(definition);
  const holds = (version = 0): boolean => state.versions[version - 1]?.hash === definitionHash;
  const [baseline, running] = [liveVersion(state), runningRollout(state)];
  if (command.folder && !folderMayPublish(state, command, command.folder)) return [];
  // Publishing the folder again, perhaps for another agent's sake, is no promotion.
  if (running && holds(running.version))
    return traffic === undefined || traffic === running.traffic
      ? []
      : [{ type: 'rollout_adjusted', name, version: running.version, by, traffic }];
  if (running && holds(baseline)) {
    const reason = `The files of version ${running.baseline} were published again.`;
    return [
      { type: 'version_rolled_back', name, version: running.version, by, to: running.baseline, reason },
    ];
  }
  if (holds(baseline)) return [];
  const earlier = state.versions.findLastIndex(({ hash }) => hash === definitionHash);
  if (state.versions[earlier]?.rolledBack && !command.force) return refuseComeback(name, earlier + 1);
  const version = state.versions.length + 1;
  const added = {
    type: 'definition_published',
    name,
    version,
    definitionHash,
    by,
    content: definition,
  } as const;
  if (traffic === undefined || baseline === undefined) return [added];
  return [
    { ...added, candidate: true },
    { type: 'rollout_started', name, version, by, baseline, traffic },
  ];
}

export function refuseComeback(name: string, version: number): Refusal {
  return refuse(
    'conflict',
    `Version ${version} of ${name} was rolled back, and these files would bring it back. Revert or mend them, or publish with --force.`,
  );
}

/** A folder would give all traffic to whatever it holds, so it ends no rollout, and brings back no version that failed one. */
function folderMayPublish(
  state: VersionsState,
  { definition, recompiledFrom }: Publish,
  folder: FolderPast,
): boolean {
  const wanted = hashOf(definition);
  const earlier = state.versions.findLast(({ hash }) => hash === wanted);
  if (runningRollout(state) || earlier?.rolledBack || earlier?.unproven) return false;
  const current = liveVersion(state);
  const isNew = earlier === undefined && (recompiledFrom ?? current) === current;
  const live = state.versions[(current ?? 0) - 1]?.hash;
  return folderMayChange(folder, { part: agentPart(definition.name), live, wanted, isNew });
}

function decidePromotion(
  state: VersionsState,
  { name, version, by }: Switch,
): DefinitionEventBody[] | Refusal {
  if (runningRollout(state)?.version === version) return [{ type: 'rollout_promoted', name, version, by }];
  if (liveVersion(state) === version && state.rollout?.version === version) return [];
  const why = rolledBackIn(state).includes(version) ? 'was rolled back' : 'is not the candidate of a rollout';
  return refuse('conflict', `Version ${version} of ${name} ${why}, so it cannot be promoted.`);
}

function decideRollback(state: VersionsState, command: Switch): DefinitionEventBody[] | Refusal {
  const { name, version, by, reason, evidence } = command;
  const candidate = runningRollout(state)?.version;
  // Evidence is of a rollout, and a person may have ended that meanwhile.
  if (rolledBackIn(state).includes(version) || (evidence && candidate !== version)) return [];
  const cannot = (why: string): Refusal =>
    refuse('conflict', `Version ${version} of ${name} cannot be rolled back: ${why}.`);
  const newest = candidate ?? liveVersion(state);
  if (version !== newest) return cannot(`the newest version in service is ${newest ?? 'none'}`);
  const to = liveBefore(state, version);
  if (to === undefined) return cannot('there is no earlier version to go back to');
  return [
    {
      type: 'version_rolled_back',
      name,
      version,
      by,
      to,
      ...(reason && { reason }),
      ...(evidence && { evidence }),
    },
  ];
}

/** Does nothing if a later version has been published meanwhile. */
export function decideRetirement(state: VersionsState, { name, version, by }: Retire): DefinitionEventBody[] {
  const isLatest = version === state.versions.length && liveVersion(state) !== undefined;
  return isLatest ? [{ type: 'definition_retired', name, by }] : [];
}
