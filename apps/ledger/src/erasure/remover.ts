import type { PublicBus } from '@belay/bus';
import {
  contentEvent,
  decodeEvent,
  envelope,
  firingEvent,
  isReceipt,
  memoryEvent,
  queueEvent,
  runReceipt,
  signalEvent,
  TOPICS,
  type ContentEventBody,
  type ErasedNotice,
  type MemoryEvent,
  type RunReceipt,
} from '@belay/contracts';
import {
  awaitsLaterRun,
  erasureStream,
  firingToKeep,
  isSignalStream,
  LINKS,
  notesToKeep,
  runStream,
  type NewEvent,
  type Traces,
} from '@belay/core';
import {
  checkpointStreamsOf,
  contentStream,
  eraseStream,
  markErased,
  readAllTexts,
  readTexts,
  truncate,
  type Log,
} from '@belay/journal';
import { sleep, type Platform } from '@belay/service';
import pLimit from 'p-limit';
import type { Lookups } from '../projections/lookups.ts';
import { RUNS_AT_ONCE } from './stopper.ts';

/** For what other processes had in hand when a batch was removed: an event to publish, a checkpoint, a large value. */
const IN_FLIGHT_MS = 500;

const ON_NATS =
  'NATS keeps deleted messages in its files for a while, and rejections of intents until they expire.';

interface Dependencies {
  readonly platform: Platform;
  readonly lookups: Lookups;
  readonly publicBus: PublicBus | undefined;
}

/** Deletes what a batch of runs has left. Each step is safe to repeat, to race and to cut short. */
export class Remover {
  readonly #log: Log;
  readonly #deps: Dependencies;

  constructor(log: Log, deps: Dependencies) {
    this.#log = log;
    this.#deps = deps;
  }

  /** The events of the runs, and then what they put in other streams. */
  async remove(erasureId: string, traces: Traces, expired = false): Promise<void> {
    const { store } = this.#log;
    const limit = pLimit(RUNS_AT_ONCE);
    await limit.map(traces.runIds, async (runId) => {
      const last = (await readAllTexts(store, runStream(runId))).at(-1);
      if (last && isReceipt(last)) await truncate(store, runStream(runId), decodeEvent(runReceipt, last).seq);
    });
    const erased = new Set(traces.runIds);
    await limit.map(traces.streams, (stream) => this.#eraseShared(stream, erasureId, erased, expired));
    await this.#eraseCheckpoints(erasureId, traces);
    this.#announce(traces);
  }

  /** The large values that nobody else has, and every copy outside the log. Gives what is deleted but not yet freed, or null if the projections need longer. */
  async purge(erasureId: string, traces: Traces): Promise<string[] | null> {
    const { platform, lookups, publicBus } = this.#deps;
    const { contents } = this.#log;
    for (const hash of traces.contents) {
      // One that lacks its last chunk is being stored again.
      const keep = (events: readonly ContentEventBody[]): Kept => (events.at(-1)?.last ? [] : undefined);
      if (!(await this.#isShared(hash)))
        await markErased(this.#log, contentStream(hash), { erasureId, schema: contentEvent, keep });
    }
    await sleep(platform.clock, IN_FLIGHT_MS);
    // A run that stored the same value just before its marker has recorded that by now.
    for (const hash of traces.contents) await contents.dropErased(hash, await this.#isShared(hash));
    await this.#eraseCheckpoints(erasureId, traces);
    this.#announce(traces);
    await pLimit(RUNS_AT_ONCE).map(publicBus ? traces.runIds : [], async (runId) => {
      const receipt = await this.#receipt(runId);
      if (receipt) await publicBus?.purge(receipt.definition, runId);
    });
    const left = await lookups.scrub(erasureStream(erasureId));
    return left && [...left, ...(publicBus ? [ON_NATS] : []), ...(await this.#log.store.scrub())];
  }

  #eraseShared(
    stream: string,
    erasureId: string,
    erased: ReadonlySet<string>,
    expired: boolean,
  ): Promise<void> {
    const log = this.#log;
    if (stream.startsWith('memory-')) {
      const keep = (events: readonly MemoryEvent[]): Kept => notesToKeep(events, erased, log.clock.now());
      return eraseStream(log, stream, { erasureId, schema: memoryEvent, keep });
    }
    if (stream.startsWith('firing-')) {
      const stamp = { firingId: stream.slice('firing-'.length) };
      return eraseStream(log, stream, { erasureId, schema: firingEvent, keep: firingToKeep, stamp });
    }
    if (stream.startsWith('thread-'))
      return eraseStream(log, stream, {
        erasureId,
        schema: queueEvent,
        keep: (events) =>
          this.#ifAllErased(events.flatMap((it) => (it.type === 'queue_joined' ? it.entry : []))),
      });
    if (isSignalStream(stream))
      return eraseStream(log, stream, {
        erasureId,
        schema: signalEvent,
        keep: (events) =>
          expired && awaitsLaterRun(events, log.clock.now())
            ? undefined
            : this.#ifAllErased(events.flatMap((it) => (it.type === 'waiter_joined' ? it.runId : []))),
      });
    return eraseStream(log, stream, { erasureId, schema: envelope, keep: () => [] });
  }

  /** A thread, or a signal's key, goes with the last of its runs. One that has none belongs to a run yet to come. */
  async #ifAllErased(runIds: readonly string[]): Promise<Kept> {
    for (const runId of runIds.toReversed()) if (!(await this.#receipt(runId))) return undefined;
    return runIds.length > 0 ? [] : undefined;
  }

  /** A checkpoint that is missing only costs time. */
  async #eraseCheckpoints(erasureId: string, { streams }: Traces): Promise<void> {
    await pLimit(RUNS_AT_ONCE).map(streams.flatMap(checkpointStreamsOf), (stream) =>
      eraseStream(this.#log, stream, { erasureId, schema: envelope, keep: () => [] }),
    );
  }

  async #isShared(hash: string): Promise<boolean> {
    return (await this.#deps.lookups.linked([LINKS.content(hash)])).flat().length > 0;
  }

  async #receipt(runId: string): Promise<RunReceipt | undefined> {
    const [first = ''] = await readTexts(this.#log.store, runStream(runId), 0, 1);
    return isReceipt(first) ? decodeEvent(runReceipt, first) : undefined;
  }

  #announce({ runIds, streams, contents }: Traces): void {
    const notice: ErasedNotice = { runIds, streams, contents };
    this.#log.caches?.forget(notice);
    this.#deps.platform.bus.broadcast(TOPICS.erased, notice);
  }
}

type Kept = NewEvent[] | undefined;
