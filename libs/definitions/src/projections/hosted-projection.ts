import {
  FoldError,
  hashOf,
  messageOf,
  named,
  type CustomProjection,
  type RunEvent,
  type RunEventType,
} from '@belay/contracts';
import pLimit from 'p-limit';
import { formatProblem } from '../problem.ts';
import { realPathOf } from './confinement.ts';
import { HostProcess, type HostOptions } from './host-process.ts';
import { keysResult, readResult, statesResult, type FoundProjection, type States } from './protocol.ts';

type StateOf = Parameters<CustomProjection['fold']>[1];

/** Bounds each message, and so how long the ledger spends on it. */
const EVENTS_IN_A_REQUEST = 100;
/** Every query tries a stopped fold again. One that hangs must not make each of them wait and spin. */
const RESTART_AFTER_MS = 60_000;

/** A user's projection, with a process to itself that starts at its first event. */
export class HostedProjection implements CustomProjection {
  readonly name: string;
  readonly version: number;
  readonly events: readonly RunEventType[];
  readonly #dir: string;
  readonly #found: FoundProjection;
  readonly #options: HostOptions;
  /** A rebuild folds two copies at once. */
  readonly #oneAtATime = pLimit(1);
  #host: HostProcess | undefined;
  #crash:
    | { readonly message: string; readonly eventHash: string | undefined; readonly until: number }
    | undefined;
  #closed = false;

  constructor(dir: string, found: FoundProjection, options: HostOptions) {
    this.name = found.name;
    this.version = found.version;
    this.events = found.events;
    this.#dir = dir;
    this.#found = found;
    this.#options = options;
  }

  fold(events: readonly RunEvent[], stateOf: StateOf): Promise<Map<string, string>> {
    return this.#oneAtATime(async () => {
      this.#refuseAfterCrash(events);
      const states = new Map<string, string>();
      let from = 0;
      try {
        const host = await this.#started();
        for (; from < events.length; from += EVENTS_IN_A_REQUEST) {
          const part = events.slice(from, from + EVENTS_IN_A_REQUEST);
          const after = await this.#foldPart(host, part, (key) => states.get(key) ?? stateOf(key));
          for (const [key, state] of after) states.set(key, state);
        }
        return states;
      } catch (error) {
        this.#refuseIfClosed();
        if (!(error instanceof FoldError)) throw error;
        const index = error.index === undefined ? undefined : from + error.index;
        const eventHash = index === undefined ? undefined : events[index]?.hash;
        if (this.#host?.hasEnded)
          this.#crash = { message: error.message, eventHash, until: performance.now() + RESTART_AFTER_MS };
        throw new FoldError(error.message, index);
      }
    });
  }

  async close(): Promise<void> {
    this.#closed = true;
    await this.#host?.stop();
  }

  /** Not with a `FoldError`, since the code is not at fault. */
  #refuseIfClosed(): void {
    if (this.#closed) throw new Error(`The projection ${this.name} has been closed.`);
  }

  #refuseAfterCrash(events: readonly RunEvent[]): void {
    const crash = this.#crash;
    if (crash === undefined || performance.now() >= crash.until) return;
    const index = events.findIndex(({ hash }) => hash === crash.eventHash);
    throw new FoldError(crash.message, index < 0 ? undefined : index);
  }

  async #foldPart(host: HostProcess, events: readonly RunEvent[], stateOf: StateOf): Promise<States> {
    const { name } = this;
    const keys = new Set(await host.ask({ type: 'keys', name, events }, keysResult));
    const states = [...keys]
      .filter((key) => key !== null)
      .flatMap((key): States => {
        const state = stateOf(key);
        return state === undefined ? [] : [[key, state]];
      });
    return host.ask({ type: 'evolve', name, states }, statesResult);
  }

  async #started(): Promise<HostProcess> {
    this.#refuseIfClosed();
    if (this.#host && !this.#host.hasEnded) return this.#host;
    const dir = realPathOf(this.#dir);
    const host = (this.#host = new HostProcess(dir, this.#options));
    try {
      const { projections, problems } = await host.ask(
        { type: 'read', dir, files: [this.#found.file] },
        readResult,
      );
      // Another version's fold must not write to this one's rows.
      if (hashOf({ ...named(projections, this.name) }) === hashOf(this.#found)) return host;
      const [problem] = problems;
      throw new Error(problem ? formatProblem(problem) : 'It has changed since the ledger loaded it.');
    } catch (error) {
      await host.stop();
      throw new FoldError(`${this.#found.file} cannot be imported: ${messageOf(error)}`);
    }
  }
}
