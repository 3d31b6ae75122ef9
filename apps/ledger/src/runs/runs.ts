import {
  contentsOf,
  ErasedError,
  isWithin,
  refuse,
  RefusedError,
  RUN_ID,
  runEvent,
  unlessGone,
  type Attachment,
  type AttachmentRef,
  type DefinitionVersion,
  type RunEvent,
  type Within,
} from '@belay/contracts';
import {
  initialRun,
  resolveRunEvents,
  runDecider,
  runStream,
  unknownRun,
  type AddressedCommand,
  type RunCommand,
  type RunSources,
  type RunState,
} from '@belay/core';
import { firstThatFit, Journal, readEvents, type Executed, type Loaded, type Log } from '@belay/journal';
import type { Catalog } from '../definitions/catalog.ts';
import { maskAttachment, maskCommand } from '../masking/commands.ts';
import type { Names } from '../store/names.ts';
import { toKeep } from './attachments.ts';

export type LoadedRun = Loaded<RunState, RunEvent>;
export type RunListener = (before: RunState | undefined, after: LoadedRun) => void;

export interface Circumstances {
  /** For a run that may be new. */
  readonly pinned?: DefinitionVersion;
}

/** With events of the largest size, a page still fits one message on the bus. */
const PAGE_EVENTS = 128;

/** The streams of runs: the one way in for every command, and for every read of events. */
export class Runs {
  readonly sources: RunSources;
  readonly #log: Log;
  readonly #names: Names;
  readonly #journal: Journal<RunState | undefined, AddressedCommand, RunEvent>;
  readonly #listeners: RunListener[] = [];

  constructor(log: Log, catalog: Catalog, names: Names) {
    this.#names = names;
    this.#log = log;
    this.sources = {
      definition: (name, version) => catalog.version(name, version),
      content: (hash) => log.contents.get(hash),
    };
    this.#journal = new Journal(log, runDecider, {
      resolve: (events) => resolveRunEvents(events, this.sources),
      onCommit: ({ before, after }) => {
        if (exists(after)) for (const listener of this.#listeners) listener(before, after);
      },
    });
  }

  onCommit(listener: RunListener): void {
    this.#listeners.push(listener);
  }

  /** `choose` runs at the moment of deciding, and again after a conflict. The run's own version masks it. */
  async execute(
    runId: string,
    choose: RunCommand | ((state: RunState, now: number) => RunCommand),
    { pinned }: Circumstances = {},
  ): Promise<Executed<RunState>> {
    const { state, changed } = await this.#journal.executeChosen(streamOf(runId), (stored, now) => {
      const run = stored ?? (pinned && initialRun(runId, pinned));
      if (run === undefined) throw noSuchRun(runId);
      const command = typeof choose === 'function' ? choose(run, now) : choose;
      return { runId, pinned, command: maskCommand(this.#names.masker(run.pinned.definition), run, command) };
    });
    if (state === undefined) throw noSuchRun(runId);
    return { state, changed };
  }

  /** The run as it is now. With `within`, a run of another definition does not exist. */
  async load(runId: string, within?: Within): Promise<LoadedRun> {
    const loaded = await this.#journal.load(streamOf(runId)).catch((error: unknown) => {
      throw error instanceof ErasedError && !isWithin(within, error.receipt.definition)
        ? noSuchRun(runId)
        : error;
    });
    return visible(runId, loaded, within);
  }

  /** The same as `find`, for a caller to whom an erased run is as good as none. */
  kept(runId: string): Promise<RunState | undefined> {
    return this.find(runId).catch(unlessGone);
  }

  /** Undefined if the run has not started. */
  async find(runId: string): Promise<RunState | undefined> {
    try {
      return (await this.load(runId)).state;
    } catch (error) {
      if (error instanceof RefusedError && error.refusal.code === 'not_found') return undefined;
      throw error;
    }
  }

  /** Throws for an erased run, whose id stays taken. */
  async exists(runId: string): Promise<boolean> {
    return exists(await this.#journal.load(streamOf(runId)));
  }

  /** The run as this ledger last saw it, which saves a read. Another ledger may have moved it on. */
  async cached(runId: string): Promise<LoadedRun> {
    return visible(runId, await this.#journal.cached(streamOf(runId)));
  }

  /** A page of the events of `run`, and none that came after it was loaded. */
  async events(run: LoadedRun, from: number, mostBytes = Infinity): Promise<readonly RunEvent[]> {
    const { state, head, recent, bytes } = run;
    const missing = head.seq + 1 - from;
    if (missing <= 0) return [];
    if (missing <= recent.length) {
      const events = recent.slice(-missing);
      return bytes <= mostBytes ? events : firstThatFit(events, mostBytes, (it) => JSON.stringify(it).length);
    }
    const likelyToFit = Math.ceil((mostBytes / bytes) * (head.seq + 1));
    return this.storedEvents(state.summary.runId, { from, limit: Math.min(missing, likelyToFit), mostBytes });
  }

  async storedEvents(
    runId: string,
    page: { from: number; limit: number; mostBytes: number },
  ): Promise<RunEvent[]> {
    const query = { ...page, stream: streamOf(runId), limit: Math.min(page.limit, PAGE_EVENTS) };
    return (await readEvents(this.#log.store, runEvent, query)).events;
  }

  /** Stores attachments, which must come before the event that refers to them. Safe to repeat. */
  async keep(
    { definition }: DefinitionVersion,
    attachments: readonly Attachment[],
  ): Promise<AttachmentRef[]> {
    const refs: AttachmentRef[] = [];
    for (const attachment of attachments) {
      const { ref, content } = toKeep(
        maskAttachment(this.#names.masker(definition), attachment),
        this.#names.salter,
      );
      await this.#log.contents.put(content);
      refs.push(ref);
    }
    return refs;
  }

  contentChunk(hash: string, index: number): Promise<{ text: string; last: boolean }> {
    return this.#log.contents.chunk(hash, index);
  }

  /** Only what the run's own events refer to, so that knowing a hash opens no other run's content. */
  async content(run: LoadedRun, hash: string): Promise<string> {
    for (let from = 0; from <= run.head.seq; from += PAGE_EVENTS) {
      if ((await this.events(run, from)).flatMap(contentsOf).includes(hash))
        return this.#log.contents.get(hash);
    }
    throw new RefusedError(refuse('not_found', `Run ${run.state.summary.runId} refers to no such content.`));
  }
}

function streamOf(runId: string): string {
  if (!RUN_ID.test(runId)) throw noSuchRun(runId);
  return runStream(runId);
}

function exists(loaded: Loaded<RunState | undefined, RunEvent>): loaded is LoadedRun {
  return loaded.state !== undefined;
}

function visible(runId: string, loaded: Loaded<RunState | undefined, RunEvent>, within?: Within): LoadedRun {
  if (exists(loaded) && isWithin(within, loaded.state.summary.definition)) return loaded;
  throw noSuchRun(runId);
}

export function noSuchRun(runId: string): RefusedError {
  return new RefusedError(unknownRun(runId));
}
