// The shapes of replies that only the gateway gives.
import { z } from 'zod';
import {
  definitionInfo,
  halt,
  keyInfo,
  legalHold,
  projectionStatus,
  receivedRunEvent,
  refusedEdit,
  role,
  rollout,
  summary,
  triggerStatus,
  versionUsage,
} from '@belay/contracts';

export const trajectory = summary.extend({ events: z.array(receivedRunEvent) });
export const newKey = keyInfo.extend({ key: z.string() });

export const keyList = z.object({ keys: z.array(keyInfo) });
export const roleList = z.object({ roles: z.array(role) });
export const haltList = z.object({ halts: z.array(halt) });
export const legalHoldList = z.object({ legalHolds: z.array(legalHold) });
export const projectionList = z.object({ projections: z.array(projectionStatus) });
export const definitionList = z.object({ definitions: z.array(definitionInfo) });
export const refusedEditReply = z.object({ refusedEdit: refusedEdit.nullable() });
export const triggerList = z.object({ triggers: z.array(triggerStatus) });
export const usageList = z.object({ usage: z.array(versionUsage) });

export const rolloutList = z.object({ rollouts: z.array(rollout) });
