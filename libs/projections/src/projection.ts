import {
  budgetEvent,
  checkpointEvent,
  controlEvent,
  decodeEvent,
  definitionEvent,
  erasureEvent,
  firingEvent,
  isReceipt,
  isStreamErased,
  memoryEvent,
  runEvent,
  runReceipt,
  sealEvent,
  signalEvent,
  streamErased,
  type BudgetEvent,
  type CheckpointEvent,
  type ControlEvent,
  type DefinitionEvent,
  type ErasureEvent,
  type FiringEvent,
  type MemoryEvent,
  type RunEvent,
  type RunReceipt,
  type SealEvent,
  type SignalEvent,
  type StreamErased,
} from '@belay/contracts';
import { isErasureStream, isSignalStream } from '@belay/core';
import { type Connection, type FeedRecord } from '@belay/store';
import type { z } from 'zod';

export type ProjectedEvent =
  | RunEvent
  | BudgetEvent
  | ControlEvent
  | DefinitionEvent
  | FiringEvent
  | MemoryEvent
  | CheckpointEvent
  | ErasureEvent
  | RunReceipt
  | StreamErased
  | SealEvent
  | SignalEvent;

export type Folded = readonly [event: ProjectedEvent, stream: string];

/** One copy of a projection. `table` names its table, and begins the name of any index or further table. */
export interface Table {
  readonly database: Connection;
  readonly table: string;
}

/** A fold from events to rows. It reads no clock and causes no effect, so a rebuild gives the same rows. */
export interface Projection {
  readonly name: string;
  /** Raise it when the fold changes. A change to `schema`, `types` or `whole` causes a rebuild by itself. */
  readonly version?: number;
  readonly schema: (table: string) => string;
  readonly types: readonly ProjectedEvent['type'][];
  /** Types whose large fields it needs whole, not as excerpts. */
  readonly whole?: readonly ProjectedEvent['type'][];
  /** Spares it the parsing of records that it has no use for. */
  readonly wants?: (record: FeedRecord) => boolean;
  /** Folds one page of events, all of its own types, inside a transaction. */
  fold(into: Table, events: Iterable<Folded>): void;
}

export function parseProjected(stream: string, json: string): ProjectedEvent {
  if (isReceipt(json)) return decodeEvent(runReceipt, json);
  if (isStreamErased(json)) return decodeEvent(streamErased, json);
  return decodeEvent(schemaOf(stream), json);
}

function schemaOf(stream: string): z.ZodType<ProjectedEvent> {
  if (stream.startsWith('run-')) return runEvent;
  if (stream.startsWith('budget-')) return budgetEvent;
  if (stream.startsWith('firing-')) return firingEvent;
  if (stream.startsWith('memory-')) return memoryEvent;
  if (isSignalStream(stream)) return signalEvent;
  if (isErasureStream(stream)) return erasureEvent;
  if (stream.startsWith('checkpoint-')) return checkpointEvent;
  if (stream === 'seals') return sealEvent;
  return stream.startsWith('definition-') ? definitionEvent : controlEvent;
}
