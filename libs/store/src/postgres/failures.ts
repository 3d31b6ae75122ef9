import { messageOf } from '@belay/contracts';
import { DatabaseError } from 'pg';
import { StoreUnavailableError } from '../event-store.ts';

/** Waiting will not help until someone changes a setting. It ends a start, but is an outage to a ledger that runs. */
export class RefusalError extends StoreUnavailableError {}

/** By SQLSTATE: a bad login, no such database, and a missing right or a clash with another application's tables. */
const REFUSED = /^(?:28|3D|42)/;
/** PgBouncer gives every failure one code, and the client gives its own none. */
const REFUSED_IN_WORDS =
  /authentication failed|no such (?:user|database)|^SASL:|does not support SSL|certificate/;

/** Keeps only the message. The client's errors can hold a connection's settings, or the text of an event. */
export function failureOf(server: string, error: unknown): StoreUnavailableError {
  if (error instanceof StoreUnavailableError) return error;
  const cause: unknown = error instanceof AggregateError ? error.errors[0] : error;
  const reason = messageOf(cause).replace(/\.$/, '');
  if (REFUSED_IN_WORDS.test(reason) || (cause instanceof DatabaseError && REFUSED.test(cause.code ?? ''))) {
    return new RefusalError(`Belay cannot use ${server}: ${reason}.`);
  }
  return new StoreUnavailableError(`${server} is not available: ${reason}.`);
}
