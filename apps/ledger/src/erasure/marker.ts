import {
  contentsOf,
  decodeEvent,
  envelope,
  isReceipt,
  runEvent,
  SHARED_MEMORY_KEY,
  type RunEvent,
} from '@belay/contracts';
import {
  chain,
  firingOf,
  LINKS,
  originsOf,
  receiptOf,
  runStream,
  showsPlainNames,
  streamsBehind,
  without,
  type Traces,
} from '@belay/core';
import { appendChained, checkpointStreamsOf, readAllTexts, type Log } from '@belay/journal';
import pLimit from 'p-limit';
import type { Lookups } from '../projections/lookups.ts';
import type { Runs } from '../runs/runs.ts';
import type { Names } from '../store/names.ts';
import { RUNS_AT_ONCE, type Standing } from './stopper.ts';

/** Gives runs their receipts, after which nobody can read them or add to them, and lists what they lead to. */
export class Marker {
  readonly #log: Log;
  readonly #runs: Runs;
  readonly #lookups: Lookups;
  readonly #names: Names;

  constructor(log: Log, runs: Runs, lookups: Lookups, names: Names) {
    this.#names = names;
    this.#log = log;
    this.#runs = runs;
    this.#lookups = lookups;
  }

  /** Safe to repeat. It leaves out a run that has moved since it was judged. `covered` are all the runs of the erasure. */
  async mark(
    erasureId: string,
    { ready, judgedOn }: Omit<Standing, 'waiting'>,
    covered: readonly string[],
  ): Promise<Traces> {
    const [runIds, origins]: [string[], string[]] = [[], []];
    const [behind, contents, lists] = [new Set<string>(), new Set<string>(), new Set<string>()];
    let plainNames: true | undefined;
    await pLimit(RUNS_AT_ONCE).map(ready, async (runId) => {
      const events = await this.#close(runId, erasureId, judgedOn.get(runId));
      if (events) runIds.push(runId);
      for (const event of events ?? []) {
        for (const stream of streamsBehind(event)) behind.add(await this.#names.stream(stream));
        if (showsPlainNames(event)) plainNames = true;
        for (const hash of contentsOf(event)) contents.add(hash);
        if (event.type !== 'run_started') continue;
        behind.add(await this.#names.memory(event.definition, event.memoryKey ?? SHARED_MEMORY_KEY));
        origins.push(...originsOf(event));
        // Any other firing may have listed the same item.
        if (firingOf(event)?.hasList) lists.add(LINKS.list(event.definition));
      }
    });
    for (const stream of (await this.#lookups.linked([...lists])).flat()) behind.add(stream);
    const streams: string[] = [];
    for (const stream of behind) if (await this.#addContents(stream, contents)) streams.push(stream);
    return {
      runIds,
      streams,
      contents: [...contents],
      origins: without([...new Set(origins)], covered),
      plainNames,
    };
  }

  /** The events before the receipt. */
  async #close(
    runId: string,
    erasureId: string,
    judgedOn: number | undefined,
  ): Promise<RunEvent[] | undefined> {
    const { store, contents, clock } = this.#log;
    const stream = runStream(runId);
    const run = await this.#runs.kept(runId);
    const texts = await readAllTexts(store, stream);
    const events = texts.filter((it) => !isReceipt(it)).map((json) => decodeEvent(runEvent, json));
    const last = events.at(-1);
    if (last === undefined || events.length < texts.length) return events;
    if (last.seq !== judgedOn || last.seq !== run?.lastSeq) return undefined;
    const at = new Date(Math.max(clock.now(), Date.parse(last.at))).toISOString();
    const receipt = chain(receiptOf(run, events, erasureId), { stream, runId }, last, at);
    for (const content of receipt.contents) await contents.put(content);
    return (await appendChained(store, stream, last.seq, [receipt])) === 'appended' ? events : undefined;
  }

  /** Adds the large values of a stream and of its checkpoints. False if there is no such stream. */
  async #addContents(stream: string, contents: Set<string>): Promise<boolean> {
    for (const name of [stream, ...checkpointStreamsOf(stream)]) {
      const texts = await readAllTexts(this.#log.store, name);
      if (texts.length === 0 && name === stream) return false;
      for (const hash of texts.flatMap((json) => contentsOf(decodeEvent(envelope, json)))) contents.add(hash);
    }
    return true;
  }
}
