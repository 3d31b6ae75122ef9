import { UserError } from '@belay/contracts';

export const EXIT = { success: 0, negative: 1, badInput: 2 } as const;

/** The request was a fair one, and the answer is no. */
export class NegativeResult extends UserError {
  override readonly name: string = 'NegativeResult';
}

/** Exits even if a user's tool left a handle open, but not before a slow reader has all the output. */
export async function exitWhenFlushed(): Promise<never> {
  await Promise.all([process.stdout, process.stderr].map(flushed));
  process.exit();
}

function flushed(stream: NodeJS.WriteStream): Promise<unknown> {
  return new Promise((resolve) => stream.write('', resolve));
}
