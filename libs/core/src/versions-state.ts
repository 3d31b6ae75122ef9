// The published versions of one Definition, and which of them take new runs.
import { measure, type DefinitionEventBody, type Rollout } from '@belay/contracts';
import { z } from 'zod';

export const versionsState = z.object({
  /** From version 1 on. `seq` is the place of its event in the stream. */
  versions: z.array(
    z.object({
      hash: z.string(),
      seq: z.int(),
      /** Published as a candidate, and never promoted. */
      unproven: z.literal(true).optional(),
      rolledBack: z.literal(true).optional(),
    }),
  ),
  /** The first version since it was last retired. Beyond the last version, it is retired now. */
  liveFrom: z.int(),
  events: z.int(),
  /** The latest one. */
  rollout: z
    .object({
      version: z.int(),
      baseline: z.int(),
      traffic: z.int(),
      startedAt: z.string(),
      state: z.enum(['running', 'promoted', 'rolled_back', 'ended']),
      endedBy: z.string().optional(),
      reason: z.string().optional(),
      measures: z.array(measure),
    })
    .optional(),
  /** The last promotion or rollback that changed the live version. */
  switched: z.object({ from: z.int(), at: z.string() }).optional(),
});
export type VersionsState = z.infer<typeof versionsState>;
export type RolloutState = Omit<Rollout, 'name'>;

export const NO_VERSIONS: VersionsState = { versions: [], liveFrom: 1, events: 0 };

export function definitionStream(name: string): string {
  return `definition-${name}`;
}

/** The version that new runs get, outside a rollout. */
export function liveVersion(state: VersionsState): number | undefined {
  return liveBefore(state, Infinity);
}

/** The version that a rollback of `before` would leave live. */
export function liveBefore({ versions, liveFrom }: VersionsState, before: number): number | undefined {
  const version = 1 + versions.findLastIndex((it, at) => at + 1 < before && !it.unproven && !it.rolledBack);
  return version >= liveFrom ? version : undefined;
}

export function runningRollout({ rollout }: VersionsState): RolloutState | undefined {
  return rollout?.state === 'running' ? rollout : undefined;
}

/** Whether it is the live version or the candidate. Neither of those binds the runs of the other. */
export function takesRuns(state: VersionsState, version: number): boolean {
  return version === liveVersion(state) || version === runningRollout(state)?.version;
}

export function rolledBackIn({ versions }: VersionsState): number[] {
  return versions.flatMap(({ rolledBack }, index) => (rolledBack ? index + 1 : []));
}

export function evolveVersions(
  state: VersionsState,
  event: DefinitionEventBody & { readonly at: string },
): VersionsState {
  return { ...state, ...changesOf(state, event), events: state.events + 1 };
}

function changesOf(
  state: VersionsState,
  event: DefinitionEventBody & { readonly at: string },
): Partial<VersionsState> {
  const { versions, events: seq } = state;
  const { at, by } = event;
  const running = runningRollout(state);
  const ending = (how: Partial<RolloutState>): Partial<VersionsState> =>
    running ? { rollout: { ...running, endedBy: by, ...how } } : {};
  switch (event.type) {
    case 'definition_published': {
      const added = {
        hash: event.definitionHash,
        seq,
        ...(event.candidate && { unproven: event.candidate }),
      };
      return { versions: [...versions, added], ...ending({ state: 'ended' }) };
    }
    case 'definition_retired':
      return { liveFrom: versions.length + 1, ...ending({ state: 'ended' }) };
    case 'rollout_started': {
      const { version, baseline, traffic } = event;
      return { rollout: { version, baseline, traffic, startedAt: at, state: 'running', measures: [] } };
    }
    case 'rollout_adjusted':
      return running ? { rollout: { ...running, traffic: event.traffic } } : {};
    case 'rollout_promoted':
      return {
        versions: versions.map((it, index) =>
          index + 1 === event.version ? { hash: it.hash, seq: it.seq } : it,
        ),
        ...(running && { switched: { from: running.baseline, at } }),
        ...ending({ state: 'promoted' }),
      };
    case 'version_rolled_back': {
      const { version, reason, evidence: measures = [] } = event;
      const { rollout } = state;
      const how = { state: 'rolled_back', endedBy: by, ...(reason && { reason }), measures } as const;
      return {
        versions: versions.map((it, index) => (index + 1 === version ? { ...it, rolledBack: true } : it)),
        ...(!running && { switched: { from: version, at } }),
        ...(rollout?.version === version && { rollout: { ...rollout, ...how } }),
      };
    }
  }
}
