// What every kind of tool is given, and the words that they share.
import type { ToolOutcome } from '@belay/contracts';
import type { Invocation } from './tools.ts';

export interface Attempt extends Invocation {
  readonly toolName: string;
  readonly hangUp: AbortSignal;
  /**
   * Call at the last moment before anything can take effect. Throws if the signal has fired. An error or an
   * abort before this is a sure failure, and after it an unknown effect.
   */
  begin(): void;
  /** Undoes `begin`: the other side has turned the request away, and nothing has taken effect. */
  turnedAway(): void;
  /** Has these values removed from the outcome. */
  hide(secrets: readonly string[]): void;
}

/** Something that a call needs first was not to be had. */
export class UnstartedError extends Error {
  override readonly name = 'UnstartedError';
  readonly retry: { readonly transient: boolean; readonly retryAfterMs?: number };

  constructor(message: string, transient: boolean, wait: { retryAfterMs?: number } = {}) {
    super(message);
    this.retry = { transient, ...wait };
  }
}

export { TOO_LARGE } from '@belay/contracts';

export function binaryNote(bytes: number, type: string): string {
  return `[${bytes} bytes of binary data (${type}), not shown]`;
}

export function failed(error: string, transient = false): ToolOutcome {
  return { status: 'failed', error, transient };
}

function textOf(error: unknown): string {
  if (typeof error !== 'object' || error === null) return String(error);
  // A host with several addresses fails with one error for each, and no message of its own.
  if (error instanceof AggregateError && error.message === '') return textOf(error.errors[0]);
  if (error instanceof Error) return error.message || error.name;
  return 'message' in error && typeof error.message === 'string' ? error.message : JSON.stringify(error);
}

/** Whatever was thrown, with its cause: "fetch failed" alone helps nobody. Never throws. */
export function describeError(error: unknown): string {
  try {
    const text = textOf(error);
    const cause = error instanceof Error && error.cause !== undefined ? textOf(error.cause) : '';
    return text.includes(cause) ? text : `${text} (${cause})`;
  } catch {
    return 'an error that cannot be shown';
  }
}
