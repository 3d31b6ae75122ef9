// Reads runs straight from the store, past every cache, and trusts nothing that it has not checked.
import {
  decodeEvent,
  describeIssues,
  ErasedError,
  eventIn,
  isReceipt,
  isWithin,
  matchesHash,
  messageOf,
  refusalKind,
  refuse,
  RefusedError,
  RUN_ID,
  runEvent,
  runReceipt,
  shorten,
  storedFormOf,
  UserError,
  type EventOf,
  type RunEvent,
  type RunReceipt,
  type Within,
} from '@belay/contracts';
import {
  EMPTY_HEAD,
  foldRun,
  restore,
  runStream,
  type Head,
  type RunSources,
  type RunState,
} from '@belay/core';
import type { EventStore } from '@belay/store';
import { ZodError } from 'zod';

/** A store to read, and the definitions and large values that its events refer to. */
export interface History extends RunSources {
  readonly store: Pick<EventStore, 'read' | 'readAll'>;
}

/** One event, with its large fields whole, and the run on either side of it. */
export interface Moment {
  readonly event: RunEvent;
  readonly before: RunState | undefined;
  readonly after: RunState;
}

/** A stream is not as a ledger wrote it. */
export class BrokenLogError extends UserError {
  override readonly name: string = 'BrokenLogError';
  readonly seq: number;

  constructor(runId: string, seq: number, problem: string) {
    super(`Event ${seq} of run ${runId} ${problem.replace(/\.$/, '')}.`);
    this.seq = seq;
  }
}

const PAGE_EVENTS = 256;

/** Throws `RefusedError` unless the run exists and, with `within`, is of one of those definitions. It folds nothing. */
export async function requireRun(history: History, runId: string, within: Within): Promise<void> {
  const [first] = RUN_ID.test(runId) ? await history.store.read(runStream(runId), 0, 1) : [];
  const receipt = receiptIn(first);
  if (receipt && isWithin(within, receipt.definition)) throw new ErasedError(receipt);
  if (first !== undefined && isWithin(within, startOf(first)?.definition)) return;
  throw new RefusedError(refuse('not_found', `There is no run ${JSON.stringify(shorten(runId, 64))}.`));
}

export function receiptIn(text = ''): RunReceipt | undefined {
  return isReceipt(text) ? eventIn(runReceipt, text) : undefined;
}

/** A run's first event, unless its text is damaged. */
export function startOf(text: string): EventOf<'run_started'> | undefined {
  const event = eventIn(runEvent, text);
  return event?.type === 'run_started' ? event : undefined;
}

/** Folds a run one event at a time, checking its hash chain. Yields nothing if there is no such run. */
export async function* walkRun(history: History, runId: string): AsyncGenerator<Moment> {
  let head = EMPTY_HEAD;
  let before: RunState | undefined;
  for (let more = true; more;) {
    const texts = await history.store.read(runStream(runId), head.seq + 1, PAGE_EVENTS);
    const receipt = receiptIn(texts.at(-1));
    if (receipt) throw new ErasedError(receipt);
    for (const text of texts) {
      const stored = eventAfter(head, runId, text);
      const moment = await fold(history, before, stored);
      yield moment;
      [head, before] = [stored, moment.after];
    }
    more = texts.length === PAGE_EVENTS;
  }
}

function eventAfter(head: Head, runId: string, text: string): RunEvent {
  const broken = (problem: string): Error => new BrokenLogError(runId, head.seq + 1, problem);
  let event: RunEvent;
  try {
    event = decodeEvent(runEvent, text);
  } catch (error) {
    if (error instanceof SyntaxError) throw broken('is not JSON');
    throw broken(
      `is not a valid event: ${error instanceof ZodError ? describeIssues(error) : messageOf(error)}`,
    );
  }
  if (!matchesHash(storedFormOf(event))) throw broken('does not match its hash');
  if (event.runId !== runId) throw broken('belongs to another run');
  if (event.seq !== head.seq + 1) throw broken(`is missing: event ${event.seq} stands in its place`);
  if (event.prev !== head.hash) throw broken('does not follow from the event before it');
  return event;
}

async function fold(history: History, before: RunState | undefined, stored: RunEvent): Promise<Moment> {
  const { runId, seq } = stored;
  try {
    const event = await restore(stored, (hash) => history.content(hash, runId));
    const after = await foldRun(before, [{ ...event, refs: undefined }], history);
    if (after === undefined) throw new Error('It leads to no state.');
    return { event, before, after };
  } catch (error) {
    // A store that is down says nothing about what it holds.
    if (refusalKind(error) === 'unavailable') throw error;
    throw new BrokenLogError(runId, seq, `cannot be folded: ${messageOf(error)}`);
  }
}
