import type { ProjectionStatus } from '@belay/contracts';
import { ProjectionStoppedError } from './batch.ts';
import type { Projector } from './projector.ts';

/** A copy that is no further behind than this catches up before it is judged, as it would for any query. */
const TOLERATED_LAG = 10_000;

/** How the copy that answers is doing, whatever may be being built beside it. */
export async function liveStatus(projector: Projector, name: string): Promise<ProjectionStatus> {
  const reach = await projector.follow(projector.live(name), TOLERATED_LAG).catch((error: unknown) => {
    if (error instanceof ProjectionStoppedError) return error;
    throw error;
  });
  if (reach === undefined) return liveStatus(projector, name);
  const { position: checkpoint, events } = projector.live(name);
  const known = { name, checkpoint, events, error: null };
  if (reach instanceof Error) {
    const lag = projector.logLength > events ? projector.logLength - events : null;
    return { ...known, state: 'failed', lag, error: reach.message };
  }
  return reach.atEnd
    ? { ...known, state: 'current', lag: 0 }
    : { ...known, state: 'catching_up', lag: reach.remaining ?? null };
}

export async function statusOf(projector: Projector, name: string): Promise<ProjectionStatus> {
  const live = await liveStatus(projector, name);
  const next = projector.next(name);
  if (next === undefined) return live;
  const error = projector.problemOf(next) ?? live.error;
  return { ...live, state: error === null ? 'rebuilding' : 'failed', error };
}

export function problemOf({ name, state, lag, error }: ProjectionStatus): string | undefined {
  if (state !== 'catching_up') return error ?? undefined;
  return `The projection ${name} is ${lag === null ? 'still catching up' : `${lag} events behind`}.`;
}
