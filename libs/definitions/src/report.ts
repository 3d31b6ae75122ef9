import { shorten } from '@belay/contracts';
import { z } from 'zod';
import { FOLDER_LIMITS } from './limits.ts';
import { type Problem, WHOLE_FOLDER } from './problem.ts';

export type Path = readonly (string | number)[];

export interface Position {
  readonly line: number;
  readonly column: number;
}

export const START: Position = { line: 1, column: 1 };

/** Gathers the problems of one pass over a folder. */
export class Report {
  readonly #problems = new Map<string, Problem>();
  #failed = false;
  #truncated = false;

  get failed(): boolean {
    return this.#failed;
  }

  /** The root of a file. `locate` finds a field, or else the nearest thing around it. */
  file(file: string, locate: (path: Path) => Position = () => START): Site {
    return new Site({ report: this, file, locate, flawed: new Set() }, []);
  }

  /** `describe` is not called past the limit, since finding a position takes a search. */
  add(severity: Problem['severity'], describe: () => Omit<Problem, 'severity'>): void {
    const isFirstError = severity === 'error' && !this.#failed;
    this.#failed ||= isFirstError;
    if (this.#problems.size >= FOLDER_LIMITS.problems && !isFirstError) {
      this.#truncated = true;
      return;
    }
    const problem = { severity, ...describe() };
    // A broken helper is met once through each file that imports it.
    this.#problems.set(JSON.stringify(problem), problem);
  }

  /** In reading order. */
  problems(): Problem[] {
    const sorted = [...this.#problems.values()].toSorted(
      (a, b) => compareText(a.file, b.file) || a.line - b.line || a.column - b.column,
    );
    if (!this.#truncated) return sorted;
    const message = `Only the first ${FOLDER_LIMITS.problems} problems are listed.`;
    return [...sorted, { severity: 'warning', file: WHOLE_FOLDER, ...START, field: '', message }];
  }
}

interface Origin {
  readonly report: Report;
  readonly file: string;
  readonly locate: (path: Path) => Position;
  readonly flawed: Set<string>;
}

/** A field of a file, about which problems can be reported. */
export class Site {
  readonly #origin: Origin;
  readonly #path: Path;

  constructor(origin: Origin, path: Path) {
    this.#origin = origin;
    this.#path = path;
  }

  get file(): string {
    return this.#origin.file;
  }

  /** `file:line`, for a message that points to a second place. */
  get address(): string {
    return `${this.file}:${this.#origin.locate(this.#path).line}`;
  }

  /** Whether this field, or one inside it, has an error. A check that depends on it would only echo that. */
  get flawed(): boolean {
    return this.#origin.flawed.has(JSON.stringify(this.#path));
  }

  at(...path: Path): Site {
    return new Site(this.#origin, [...this.#path, ...path]);
  }

  markFlawed(): void {
    for (let length = 0; length <= this.#path.length; length++) {
      this.#origin.flawed.add(JSON.stringify(this.#path.slice(0, length)));
    }
  }

  error(message: string, fix?: string, position?: Position): void {
    this.markFlawed();
    this.#add('error', message, fix, position);
  }

  warn(message: string, fix?: string): void {
    this.#add('warning', message, fix);
  }

  #add(severity: Problem['severity'], message: string, fix?: string, position?: Position): void {
    const { report, file, locate } = this.#origin;
    report.add(severity, () => ({
      file,
      ...(position ?? locate(this.#path)),
      field: shorten(z.core.toDotPath(this.#path), 200),
      message: sentence(message),
      ...(fix === undefined ? {} : { fix: sentence(fix) }),
    }));
  }
}

/** Libraries word their errors as clauses, some over several lines. */
function sentence(text: string): string {
  const line = shorten(text.trim(), 600).replace(/\s+/g, ' ');
  return line.replace(/^[a-z](?=[a-z]* )/, (first) => first.toUpperCase()) + (/[.?…]$/.test(line) ? '' : '.');
}

/** By code unit, which unlike `localeCompare` is the same on every machine. */
export function compareText(a: string, b: string): number {
  return Number(a > b) - Number(a < b);
}
