import { messageOf } from '@belay/contracts';
import {
  AccessDeniedError,
  DeadlineExceededError,
  MaxAppendSizeExceededError,
  NotLeaderError,
  StreamDeletedError,
  TimeoutError,
  UnavailableError,
} from '@kurrent/kurrentdb-client';
import { AppendTooLargeError, LostStreamError, StoreUnavailableError } from '../event-store.ts';
import type { Address } from './address.ts';

/** Ends a start. Later on it is an outage like any other: nothing is given up while someone mends the account. */
export class StoreDeniedError extends StoreUnavailableError {
  override readonly name: string = 'StoreDeniedError';
}

/** Whether the server itself gave this answer, so that the connection is known to be sound. */
export function isServerAnswer(error: unknown): boolean {
  if (/Server Is (?:Too )?Busy|Unexpected Read\w+Result/.test(messageOf(error))) return true;
  return [
    AccessDeniedError,
    DeadlineExceededError,
    MaxAppendSizeExceededError,
    StreamDeletedError,
    TimeoutError,
  ].some((kind) => error instanceof kind);
}

/** The port's error for one of the client's. Whatever is not known to be final may have committed. */
export function explain(cause: unknown, { name, tls }: Address): Error {
  if (cause instanceof MaxAppendSizeExceededError) {
    const advice = 'set its MaxAppendSize to 1 MiB or more';
    return new AppendTooLargeError(`${name} takes no append over ${cause.maxAppendSize} bytes: ${advice}.`);
  }
  if (cause instanceof StreamDeletedError) {
    return new LostStreamError(
      `${name} has deleted the stream ${cause.streamName} for good: restore it from a backup.`,
    );
  }
  if (cause instanceof AccessDeniedError) {
    const advice =
      'check the user and password in the URL, and that this user may write streams and read $all';
    return new StoreDeniedError(`${name} refused access: ${advice}.`, { cause });
  }
  return new StoreUnavailableError(`${name} ${outageOf(cause, tls)}.`, { cause });
}

function outageOf(error: unknown, tls: boolean): string {
  if (error instanceof TimeoutError || error instanceof DeadlineExceededError) return 'timed out';
  if (error instanceof NotLeaderError) return 'is changing its leader';
  const hint = tls ? ' (an insecure server needs ?tls=false, and a private CA ?tlsCAFile=)' : '';
  if (error instanceof UnavailableError) return `cannot be reached${hint}`;
  return `did not answer: ${messageOf(error).replace(/[.\s]+$/, '') || 'it gave no reason'}${hint}`;
}
