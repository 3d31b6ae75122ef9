import { CommanderError } from 'commander';
import { messageOf, UserError } from '@belay/contracts';
import { EXIT, exitWhenFlushed, NegativeResult } from './exit.ts';
import { createProgram } from './program.ts';
import { ignoreClosedPipes, printNote } from './terminal/output.ts';
import { safeText } from './terminal/safe-text.ts';

/** Reports an error, and gives the exit code that it calls for. Only a bug gets a stack trace. */
function report(error: unknown): number {
  // Commander has said its piece already.
  if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.success : EXIT.badInput;
  if (error instanceof UserError) {
    printNote(safeText(error.message));
    return error instanceof NegativeResult ? EXIT.negative : EXIT.badInput;
  }
  printNote(safeText((error instanceof Error && error.stack) || messageOf(error)));
  return EXIT.negative;
}

async function main(): Promise<void> {
  ignoreClosedPipes();
  try {
    await createProgram().parseAsync();
  } catch (error) {
    process.exitCode = report(error);
  }
  await exitWhenFlushed();
}

// Not awaited: a lazily loaded chunk may import from this one, and would wait for it for ever.
void main();
