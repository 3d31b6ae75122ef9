import { eventIn, runEvent } from '@belay/contracts';
import type { FeedRecord } from '@belay/store';
import { LRUCache } from 'lru-cache';
import type { Refund } from './trial-budgets.ts';

export const UNDO_TYPES = ['undo_proposed', 'undo_doubted', 'child_undone'];
const SPENDS_KEPT = 100_000;

/** Gives back what a write took from the trial's budgets, once the log shows it undone. */
export class TrialUndos {
  /** By the write's `callId`. */
  readonly #refunds = new LRUCache<string, Refund>({ max: SPENDS_KEPT });
  /** The latest step of each undo, by its stream. */
  readonly #steps = new LRUCache<string, { callId: string; write: string }>({ max: SPENDS_KEPT });

  spent(callId: string, refund: Refund): void {
    this.#refunds.set(callId, refund);
  }

  take({ stream, type, json }: FeedRecord): void {
    const step = this.#steps.get(stream);
    const event = step || UNDO_TYPES.includes(type) ? eventIn(runEvent, json) : undefined;
    if (event?.type === 'child_undone') this.#giveBack(event.undoes.callId);
    if ((event?.type === 'undo_proposed' || event?.type === 'undo_doubted') && event.undoes)
      this.#steps.set(stream, { callId: event.callId, write: event.undoes.callId });
    if (event?.type === 'tool_result' && event.ok && event.callId === step?.callId)
      this.#giveBack(step.write);
  }

  #giveBack(callId: string): void {
    this.#refunds.get(callId)?.();
    this.#refunds.delete(callId);
  }
}
