import { describe, it } from 'vitest';
import { findProgram } from './postgres.ts';

/** A suite that needs PostgreSQL, and perhaps other programs. BELAY_TEST_POSTGRES=required forbids a skip. */
export function describeWithPostgres(
  title: string,
  define: () => void,
  others: readonly string[] = [],
): void {
  const missing = ['postgres', ...others].find((name) => findProgram(name) === undefined);
  describe(title, () => {
    if (missing === undefined) return define();
    it(`needs ${missing}`, (context) => {
      const reason = `the program ${missing} is not installed here`;
      if (process.env.BELAY_TEST_POSTGRES === 'required') throw new Error(reason);
      process.stderr.write(`Skipped "${title}": ${reason}\n`);
      context.skip(reason);
    });
  });
}
