import { LIMITS, messageOf, shorten, type Listing, type ListOrder } from '@belay/contracts';
import { evaluate, readerArgs } from '@belay/policy';
import { asWorker, type InHand, type WorkerKit } from '@belay/service';
import type { Tools } from '@belay/tools';
import { retryingRead } from './retrying-read.ts';

type ListWork = InHand<'list_requested'>;

/** With their backoff, these outlast an outage of five minutes. A firing has no time-out to wait until. */
const ATTEMPTS_IN_OUTAGE = 18;

/** Reads the worklist of a trigger's firing, before any of its runs exists. */
export class Lister {
  readonly #kit: WorkerKit;
  readonly #tools: Tools;

  constructor(kit: WorkerKit, tools: Tools) {
    this.#kit = kit;
    this.#tools = tools;
  }

  async list(work: ListWork): Promise<void> {
    const { ledger, platform } = this.#kit;
    const { firingId } = work;
    const order = await ledger.ask('take_list', { firingId, takeId: platform.uniqueId() }, asWorker(work));
    const listing = await this.#read(work, order).catch((error: unknown) => ({
      error: `The list could not be read: ${messageOf(error)}`,
    }));
    // A read cut off by a shutdown is no failure of the list. Another executor will make it.
    platform.closing.throwIfAborted();
    await ledger.ask('record_list', { firingId, listing }, asWorker(work));
  }

  async #read(
    { id, firingId, slot }: ListWork,
    { tool, read, scope, workspace, masked }: ListOrder,
  ): Promise<Listing> {
    const args = readerArgs(read, scope);
    const invocation = { args, runId: firingId, callId: id, idempotencyKey: id, workspace, masked };
    const signal = this.#kit.platform.closing;
    const attemptsAfter = (): number => (tool.untilTimeout ? ATTEMPTS_IN_OUTAGE : tool.attempts);
    const outcome = await retryingRead(this.#kit, this.#tools, {
      tool,
      invocation,
      signal,
      slot,
      attemptsAfter,
    });
    if (outcome.status !== 'ok') throw new Error(outcome.error);
    const items = evaluate(read.items, { ...scope, result: outcome.result });
    if (!Array.isArray(items))
      return { error: `forEach.items must give a list, but gave ${shorten(JSON.stringify(items), 80)}.` };
    if (items.length <= LIMITS.listItems) return { items };
    return { error: `The list has ${items.length} items, which is over the limit of ${LIMITS.listItems}.` };
  }
}
