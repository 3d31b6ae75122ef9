import { z } from 'zod';
import { actor } from './control.ts';
import { liveAfter, promotionRequest, rollbackRequest, rollout } from './rollout.ts';

const asked = { name: z.string(), actor };

export const rolloutRequests = {
  /** The latest rollout of each definition that has had one. */
  list_rollouts: { request: z.object({ names: z.array(z.string()) }), reply: z.array(rollout) },
  promote_version: { request: promotionRequest.extend(asked), reply: liveAfter },
  roll_back_version: { request: rollbackRequest.extend(asked), reply: liveAfter },
} as const;
