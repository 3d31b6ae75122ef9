import type { TriggerStatus } from '@belay/contracts';
import type { Firings } from './firings.ts';
import type { Schedules } from './schedules.ts';
import type { Subjects } from './subjects.ts';

/** What starts runs without an intent. Until `start`, it only answers. */
export class Triggers {
  readonly firings: Firings;
  readonly #schedules: Schedules;
  readonly #subjects: Subjects;
  #started = false;

  constructor(firings: Firings, schedules: Schedules, subjects: Subjects) {
    this.firings = firings;
    this.#schedules = schedules;
    this.#subjects = subjects;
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
    return this.#schedules.status(definition, this.#subjects.hasBus);
  }
}
