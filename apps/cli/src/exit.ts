import { CommanderError } from 'commander';
import { messageOf, UserError } from '@belay/contracts';
import { BelayError } from '@belay/sdk';
import { printNote } from './terminal/output.ts';
import { safeText } from './terminal/safe-text.ts';

export const EXIT = { success: 0, negative: 1, badInput: 2 } as const;

/** The request was a fair one, and the answer is no. */
export class NegativeResult extends UserError {
  override readonly name: string = 'NegativeResult';
}

/** Prints an error, and gives the exit code that it calls for. Only a bug gets a stack trace. */
export function reportError(error: unknown): number {
  // Commander has said its piece already.
  if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.success : EXIT.badInput;
  if (error instanceof BelayError) {
    const hint = error.status === 401 ? ' Set BELAY_KEY to a key of this server.' : '';
    printNote(safeText(error.message) + hint);
    return isRefusal(error.status) ? EXIT.negative : EXIT.badInput;
  }
  if (error instanceof UserError) {
    printNote(safeText(error.message));
    return error instanceof NegativeResult ? EXIT.negative : EXIT.badInput;
  }
  printNote(safeText((error instanceof Error && error.stack) || messageOf(error)));
  return EXIT.negative;
}

/** Whether the server understood and would not, as opposed to a wrong argument, address or key. */
function isRefusal(status = 0): boolean {
  return [403, 409, 429].includes(status) || status >= 500;
}

/** Exits even if a user's tool left a handle open, but not before a slow reader has all the output. */
export async function exitWhenFlushed(): Promise<never> {
  await Promise.all([process.stdout, process.stderr].map(flushed));
  process.exit();
}

function flushed(stream: NodeJS.WriteStream): Promise<unknown> {
  return new Promise((resolve) => stream.write('', resolve));
}
