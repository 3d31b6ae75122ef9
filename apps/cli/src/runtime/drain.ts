import { sleep, type BusTransport, type Platform } from '@belay/service';

const DRAIN_MS = 20_000;
/** After the drain, tools still get this long to report. */
const LAST_REPORTS_MS = 2000;

/** Lets the work in hand finish, then aborts the rest. Without `drainMs`, each write has until its own time-out. */
export async function drain(
  transport: Pick<BusTransport, 'drain'>,
  { clock, writes }: Platform,
  closing: AbortController,
  drainMs: number | undefined,
): Promise<void> {
  const drained = new AbortController();
  const finish = (): void => drained.abort();
  transport.drain().then(finish, finish);
  await sleep(clock, drainMs ?? DRAIN_MS, drained.signal);
  if (drainMs === undefined) await writes?.idle();
  closing.abort(new Error('The process is shutting down.'));
  await sleep(clock, LAST_REPORTS_MS, drained.signal);
}
