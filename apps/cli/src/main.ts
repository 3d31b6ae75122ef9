import { exitWhenFlushed, reportError } from './exit.ts';
import { createProgram } from './program.ts';
import { ignoreClosedPipes } from './terminal/output.ts';
import { packageVersion } from './version.ts';

async function main(): Promise<void> {
  ignoreClosedPipes();
  try {
    await createProgram(packageVersion()).parseAsync();
  } catch (error) {
    process.exitCode = reportError(error);
  }
  await exitWhenFlushed();
}

// Not awaited: a lazily loaded chunk may import from this one, and would wait for it for ever.
void main();
