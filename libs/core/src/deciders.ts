import type { Envelope, EventBody } from '@belay/contracts';
import { backlogDecider } from './backlog.ts';
import { budgetDecider } from './budget.ts';
import { controlDecider } from './control.ts';
import type { Decider } from './decider.ts';
import { legalHoldsDecider } from './erasure/legal-holds.ts';
import { keyUseDecider } from './keys.ts';
import { memoryDecider } from './memory.ts';
import { queueDecider } from './queue.ts';
import { sharedReviewDecider } from './shared-review.ts';
import { signalsDecider } from './signals.ts';
import { versionsDecider } from './versions.ts';

/** Every decider that has checkpoints. Verifying a store folds each checkpoint again with the one that it names. */
export const CHECKPOINTED: readonly Decider<unknown, never, EventBody & Envelope>[] = [
  backlogDecider,
  budgetDecider,
  controlDecider,
  keyUseDecider,
  legalHoldsDecider,
  memoryDecider,
  queueDecider,
  sharedReviewDecider,
  signalsDecider,
  versionsDecider,
];
