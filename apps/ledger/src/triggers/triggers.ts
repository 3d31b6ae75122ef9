import type { PublicBus } from '@belay/bus';
import type { TriggerStatus } from '@belay/contracts';
import type { Log } from '@belay/journal';
import type { Parts } from '../parts.ts';
import { Firings } from './firings.ts';
import { Schedules } from './schedules.ts';
import { Subjects } from './subjects.ts';

/** What starts runs without an intent. Until `start`, it only answers. */
export class Triggers {
  readonly firings: Firings;
  readonly #schedules: Schedules;
  readonly #subjects: Subjects;
  readonly #hasSubjects: boolean;
  #started = false;

  constructor(log: Log, parts: Parts, bus: PublicBus | undefined) {
    this.firings = new Firings(log, parts);
    this.#schedules = new Schedules(parts, this.firings);
    this.#subjects = new Subjects(parts, this.firings, bus);
    this.#hasSubjects = bus !== undefined;
  }

  get started(): boolean {
    return this.#started;
  }

  start(): void {
    this.#started = true;
    this.firings.setMoving(true);
    this.#subjects.start();
  }

  /** A firing that is under way is finished by another ledger, or after the next start. */
  stop(): Promise<void> {
    this.#started = false;
    this.firings.setMoving(false);
    return this.#subjects.stop();
  }

  /** For the stream of a definition or of a firing, when the index says that its time has come. */
  look(stream: string, seq: number): Promise<void> {
    const name = stream.slice(stream.indexOf('-') + 1);
    return stream.startsWith('firing-') ? this.firings.look(name) : this.#schedules.look(name, seq);
  }

  status(definition: string): Promise<TriggerStatus[]> {
    return this.#schedules.status(definition, this.#hasSubjects);
  }
}
