import { refuse, RefusedError, type LegalHoldRequest } from '@belay/contracts';
import type { Runs } from '../runs/runs.ts';
import type { RunFinder } from './finder.ts';

/** The runs that a request means by a subject or by a run. */
export class Targets {
  readonly #runs: Runs;
  readonly #finder: RunFinder;

  constructor(runs: Runs, finder: RunFinder) {
    this.#runs = runs;
    this.#finder = finder;
  }

  /** For an erasure or a legal hold. */
  async runsOf({ subject, runId = '', reason = '' }: LegalHoldRequest): Promise<string[]> {
    if (subject === undefined)
      return this.#finder.family([(await this.#runs.load(runId)).state.summary.runId], true);
    if (namesSubject(reason, subject))
      throw new RefusedError(
        refuse('invalid', 'The reason is kept for ever, so it must not hold the subject.'),
      );
    return this.#finder.family(await this.#ofSubject(subject), true);
  }

  /** For an export: the person's runs and what came from them, short of any run that is another person's. */
  async ownRunsOf(subject: string): Promise<string[]> {
    const own = new Set(await this.#ofSubject(subject));
    for (const origin of own) {
      for (const runId of await this.#finder.cameFrom([origin]))
        if (!own.has(runId) && (await this.#finder.subjectOf(runId)) === undefined) own.add(runId);
    }
    return [...own];
  }

  async #ofSubject(subject: string): Promise<string[]> {
    const found = await this.#finder.ofSubject(subject.toWellFormed());
    // Otherwise this would report success and have looked at nothing.
    if (found.length === 0 && (await this.#finder.assigning()).length === 0)
      throw new RefusedError(
        refuse('unprocessable', 'No definition has privacy.subject, so no run can be found by its subject.'),
      );
    return found;
  }
}

/** As a whole word, since a short subject may be part of any ticket's number. */
function namesSubject(reason: string, subject: string): boolean {
  const parts = reason.split(subject);
  return parts.slice(1).some((after, index) => !/^\w/.test(after) && !/\w$/.test(parts[index] ?? ''));
}
