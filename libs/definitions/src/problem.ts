/** One mistake in a definitions folder. */
export interface Problem {
  /** A folder with any error gives no bundle. */
  readonly severity: 'error' | 'warning';
  /** Relative to the folder, with forward slashes; `.` for the folder itself. */
  readonly file: string;
  /** From 1. */
  readonly line: number;
  /** From 1. */
  readonly column: number;
  /** Such as `tools[1].rules[0].when`; empty where the whole file is meant. */
  readonly field: string;
  readonly message: string;
  readonly fix?: string;
}

export const WHOLE_FOLDER = '.';

/** One line, which starts with `file:line:column` so that editors and terminals link to it. */
export function formatProblem({ severity, file, line, column, field, message, fix }: Problem): string {
  const where = file === WHOLE_FOLDER ? '' : `${file}:${line}:${column}: `;
  return `${where}${severity}: ${field ? `${field}: ` : ''}${message}${fix ? ` ${fix}` : ''}`;
}
