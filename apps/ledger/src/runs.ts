import {
  refuse,
  RefusedError,
  RUN_ID,
  runEvent,
  shorten,
  type DefinitionVersion,
  type RunEvent,
} from '@belay/contracts';
import {
  decide,
  foldRun,
  initialRun,
  isDormant,
  runStream,
  type RunCommand,
  type RunSources,
  type RunState,
} from '@belay/core';
import type { Catalog } from './catalog.ts';
import { Journal, type Executed, type Loaded, type Log } from './log/journal.ts';
import { readEvents } from './log/stream-io.ts';

export type LoadedRun = Loaded<RunState, RunEvent>;
export type RunListener = (before: RunState | undefined, after: LoadedRun) => void;

/** With events of the largest size, a page still fits one message on the bus. */
const PAGE_EVENTS = 128;

/** The streams of runs: the one way in for every command, and for every read of events. */
export class Runs {
  readonly #log: Log;
  readonly #journal: Journal<RunState | undefined, RunEvent>;
  readonly #listeners: RunListener[] = [];

  constructor(log: Log, catalog: Catalog) {
    this.#log = log;
    const sources: RunSources = {
      definition: (name, version) => catalog.version(name, version),
      content: (hash) => log.contents.get(hash),
    };
    this.#journal = new Journal<RunState | undefined, RunEvent>(log, {
      schema: runEvent,
      initial: undefined,
      fold: (state, events) => foldRun(state, events, sources),
      isDormant: (state) => state === undefined || isDormant(state),
      onCommit: ({ before, after }) => {
        if (exists(after)) for (const listener of this.#listeners) listener(before, after);
      },
    });
  }

  onCommit(listener: RunListener): void {
    this.#listeners.push(listener);
  }

  /** `choose` runs at the moment of deciding, and again after a conflict. `pinned` is for a run that may be new. */
  async execute(
    runId: string,
    choose: RunCommand | ((state: RunState) => RunCommand),
    pinned?: DefinitionVersion,
  ): Promise<Executed<RunState>> {
    const { state, changed } = await this.#journal.execute(streamOf(runId), (stored, now) => {
      const run = stored ?? (pinned && initialRun(runId, pinned));
      if (run === undefined) throw noSuchRun(runId);
      const command = typeof choose === 'function' ? choose(run) : choose;
      return { events: decide(run, command, now), stamp: { runId, definitionVersion: run.pinned.version } };
    });
    if (state === undefined) throw noSuchRun(runId);
    return { state, changed };
  }

  /** The run as it is now. With `within`, a run of another definition does not exist. */
  async load(runId: string, within?: string): Promise<LoadedRun> {
    return visible(runId, await this.#journal.load(streamOf(runId)), within);
  }

  async exists(runId: string): Promise<boolean> {
    return exists(await this.#journal.load(streamOf(runId)));
  }

  async cached(runId: string): Promise<LoadedRun> {
    return visible(runId, await this.#journal.cached(streamOf(runId)));
  }

  /** A page of the events of `run`, and none that came after it was loaded. */
  async events({ state, head, recent }: LoadedRun, from: number): Promise<readonly RunEvent[]> {
    const missing = head.seq + 1 - from;
    if (missing <= 0) return [];
    if (missing <= recent.length) return recent.slice(-missing);
    const page = { stream: runStream(state.summary.runId), from, limit: Math.min(missing, PAGE_EVENTS) };
    return (await readEvents(this.#log.store, runEvent, page)).events;
  }

  /** Only what the run's own events refer to, so that knowing a hash opens no other run's content. */
  async content(run: LoadedRun, hash: string): Promise<string> {
    for (let from = 0; from <= run.head.seq; from += PAGE_EVENTS) {
      const refs = (await this.events(run, from)).flatMap((event) => Object.values(event.refs ?? {}));
      if (refs.some((ref) => ref.hash === hash)) return this.#log.contents.get(hash);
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

function visible(runId: string, loaded: Loaded<RunState | undefined, RunEvent>, within?: string): LoadedRun {
  if (exists(loaded) && (within === undefined || loaded.state.summary.definition === within)) return loaded;
  throw noSuchRun(runId);
}

function noSuchRun(runId: string): RefusedError {
  return new RefusedError(refuse('not_found', `There is no run ${JSON.stringify(shorten(runId, 64))}.`));
}
