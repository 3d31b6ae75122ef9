// Plays the person who is asked whether a write took effect, and who looks in the shop's record.
import { setTimeout as sleep } from 'node:timers/promises';

const LOOK_EVERY_MS = 500;

/** Gives the function that sends the person home. */
export function startPerson(cluster, shop) {
  const home = new AbortController();

  async function settleDoubts() {
    const { approvals } = await cluster.gateway().get('/api/approvals?kind=uncertain');
    for (const { approvalId, args } of approvals) {
      const decision = shop.hasDone(args) ? 'happened' : 'retry';
      await cluster.gateway().request('POST', `/api/approvals/${approvalId}`, { decision });
    }
  }

  async function attend() {
    while (!home.signal.aborted) {
      // Whatever a fault keeps from being settled is still pending at the next look.
      await settleDoubts().catch(() => {});
      await sleep(LOOK_EVERY_MS);
    }
  }

  void attend();
  return () => home.abort();
}
