import { setTimeout as sleep } from 'node:timers/promises';
import { backoffMs, liveText, receivedRunEvent, type LiveText, type RunEvent } from '@belay/contracts';
import { BelayError } from './belay-error.ts';
import type { Http } from './http.ts';
import { readFrames } from './server-sent-events.ts';
import type { FollowOptions } from './types.ts';

/** With the delays below, about half a minute: enough for a server to restart. */
const DEFAULT_RECONNECTS = 10;
const DELAYS = { firstMs: 200, longestMs: 5000 };
/** A connection that lasted this long was sound, even if a waiting run had nothing to say on it. */
const SOUND_CONNECTION_MS = 15_000;

/** Each event of a run once and in order, up to `run_ended`, over as many connections as that takes. */
export async function* followRun(
  http: Http,
  runId: string,
  options: FollowOptions,
): AsyncGenerator<RunEvent> {
  const { signal, reconnects = DEFAULT_RECONNECTS } = options;
  let after = options.after ?? -1;
  for (let failures = 0; ; failures++) {
    let openedAt = Infinity;
    try {
      const response = await openStream(http, runId, after, signal);
      // The run has ended, and nothing follows what the caller has.
      if (response.status === 204) return;
      openedAt = performance.now();
      for await (const event of eventsIn(http, response, signal)) {
        if (event.type === 'text') options.onText?.(event);
        if (event.type === 'text' || event.seq <= after) continue;
        after = event.seq;
        failures = 0;
        yield event;
        if (event.type === 'run_ended') return;
      }
      throw new BelayError(`Belay at ${http.url} keeps closing the event stream of run ${runId}.`);
    } catch (error) {
      if (performance.now() - openedAt > SOUND_CONNECTION_MS) failures = 0;
      if (!(error instanceof BelayError && error.transient) || failures >= reconnects) throw error;
    }
    const delayMs = backoffMs(DELAYS, failures + 1);
    await sleep(delayMs, undefined, { signal }).catch(() => signal?.throwIfAborted());
  }
}

function openStream(http: Http, runId: string, after: number, signal?: AbortSignal): Promise<Response> {
  const headers = { accept: 'text/event-stream', ...(after >= 0 && { 'last-event-id': String(after) }) };
  return http.open({ path: ['agent-runs', runId, 'events'], headers, signal });
}

async function* eventsIn(
  http: Http,
  response: Response,
  signal?: AbortSignal,
): AsyncGenerator<RunEvent | LiveText> {
  if (!response.body) return;
  try {
    for await (const { id, event, data } of readFrames(response.body)) {
      // A frame with no id is not part of the log.
      if (id !== undefined) yield http.parse(receivedRunEvent, data, response.status);
      else if (event === 'text') yield http.parse(liveText, data, response.status);
    }
  } catch (error) {
    http.fail(error, signal);
  }
}
