import { setTimeout } from 'node:timers/promises';
import type { ProjectionStatus } from '@belay/contracts';
import { ProjectionStoppedError } from './parsed-page.ts';
import type { Projector } from './projector.ts';

/** A copy that is no further behind than this catches up before it is judged, as it would for any query. */
const TOLERATED_LAG = 10_000;
/** Longer than a fold may spend on one event, and shorter than a request may take. */
const STATUS_WAIT_MS = 8000;

/** How the copy that answers is doing, whatever may be being built beside it. */
export async function liveStatus(projector: Projector, name: string): Promise<ProjectionStatus> {
  const reach = await projector.follow(projector.live(name), TOLERATED_LAG).catch((error: unknown) => {
    if (error instanceof ProjectionStoppedError) return error;
    throw error;
  });
  if (reach === undefined) return liveStatus(projector, name);
  const known = { ...progressOf(projector, name), error: null };
  if (reach instanceof Error) return { ...known, state: 'failed', error: reach.message };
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

/** For a user's projection, whose fold may be slow or stuck. It goes on folding after this has answered. */
export async function statusInTime(projector: Projector, name: string): Promise<ProjectionStatus> {
  const timer = new AbortController();
  const late = setTimeout(STATUS_WAIT_MS, undefined, { signal: timer.signal });
  const status = await Promise.race([statusOf(projector, name), late]).finally(() => timer.abort());
  if (status) return status;
  const state = projector.next(name) ? 'rebuilding' : 'catching_up';
  return { ...progressOf(projector, name), state, error: null };
}

export function unloadedStatus(name: string, error: string): ProjectionStatus {
  return { name, state: 'failed', checkpoint: null, events: 0, lag: null, error };
}

function progressOf(projector: Projector, name: string): Omit<ProjectionStatus, 'state' | 'error'> {
  const { position: checkpoint, events } = projector.live(name);
  return {
    name,
    checkpoint,
    events,
    lag: projector.logLength > events ? projector.logLength - events : null,
  };
}

export function problemOf({ name, state, lag, error }: ProjectionStatus): string | undefined {
  if (state !== 'catching_up') return error ?? undefined;
  return `The projection ${name} is ${lag === null ? 'still catching up' : `${lag} events behind`}.`;
}
