import { BUILT_IN_PROJECTIONS, named, type CustomProjections } from '@belay/contracts';
import { readText } from '../files/read-text.ts';
import { formatProblem, type Problem } from '../problem.ts';
import { Report } from '../report.ts';
import type { HostOptions } from './host-process.ts';
import { HostedProjection } from './hosted-projection.ts';
import { inspectProjections, type Inspection } from './inspect.ts';

const DECLARED_NAME = /defineProjection\b[^]{0,2000}?\bname\s*:\s*['"`]([\w-]{1,128})['"`]/g;

/** The projections of a definitions folder, for a ledger. None of their code runs in its process. */
export class ProjectionFolder {
  readonly #dir: string;
  readonly #options: HostOptions;
  #latest = new AbortController();
  #closed = false;
  #hosted: readonly HostedProjection[] = [];
  #lastLoad: Promise<unknown> = Promise.resolve();

  constructor(dir: string, options: HostOptions) {
    this.#dir = dir;
    this.#options = options;
  }

  /** Reads the folder and gives its projections to `use`. Those of the load before then stop. A later load cuts this one short. */
  load(use: (found: CustomProjections) => void): Promise<void> {
    if (this.#closed) return Promise.resolve();
    this.#latest.abort();
    const { signal } = (this.#latest = new AbortController());
    const loading = this.#lastLoad.then(() => this.#load(use, signal));
    this.#lastLoad = loading.catch(() => {});
    // Whoever waits for a load that was cut short waits for the next.
    return loading.then(async () => {
      for (let last; last !== this.#lastLoad;) await (last = this.#lastLoad);
    });
  }

  /** Resolves once every process has ended. */
  async close(): Promise<void> {
    this.#closed = true;
    this.#latest.abort();
    await this.#lastLoad;
    await Promise.all(this.#hosted.map((projection) => projection.close()));
  }

  async #load(use: (found: CustomProjections) => void, signal: AbortSignal): Promise<void> {
    const report = new Report();
    const inspection = await inspectProjections(this.#dir, report, this.#options, signal);
    const errors = report.problems().filter(({ severity }) => severity === 'error');
    const failed = await failuresOf(this.#dir, inspection, errors);
    if (signal.aborted) return;
    const loaded = inspection.projections.map(
      (found) => new HostedProjection(this.#dir, found, this.#options),
    );
    const before = this.#hosted;
    this.#hosted = loaded;
    try {
      use({ loaded, failed });
    } finally {
      await Promise.all(before.map((projection) => projection.close()));
    }
  }
}

/** A file that cannot be imported tells no names, so they are looked for in its text. */
async function failuresOf(
  dir: string,
  { files, projections }: Inspection,
  errors: readonly Problem[],
): Promise<Map<string, string>> {
  const failures = new Map<string, string>();
  if (errors.length === 0) return failures;
  const fail = (name: string, error: Problem | undefined): void => {
    const reason = error
      ? formatProblem(error)
      : 'A file that it imports has a mistake, which is listed too.';
    if (!failures.has(name)) failures.set(name, `The projection ${name} cannot be loaded: ${reason}`);
  };
  const shown = new Set<string>();
  for (const file of files) {
    const text = (await readText(dir, file, new Report())) ?? '';
    for (const [, name = file] of text.matchAll(DECLARED_NAME)) {
      if (named(projections, name) || BUILT_IN_PROJECTIONS.some((it) => it === name)) continue;
      fail(
        name,
        errors.find((it) => it.file === file),
      );
      shown.add(file);
    }
  }
  for (const error of errors) if (!shown.has(error.file)) fail(error.file, error);
  return failures;
}
