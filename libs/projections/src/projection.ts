import {
  budgetEvent,
  controlEvent,
  decodeEvent,
  definitionEvent,
  firingEvent,
  memoryEvent,
  runEvent,
  sealEvent,
  signalEvent,
  type BudgetEvent,
  type ControlEvent,
  type DefinitionEvent,
  type FiringEvent,
  type MemoryEvent,
  type RunEvent,
  type SealEvent,
  type SignalEvent,
} from '@belay/contracts';
import { isSignalStream } from '@belay/core';
import type { Connection } from '@belay/store';
import type { z } from 'zod';

export type ProjectedEvent =
  | RunEvent
  | BudgetEvent
  | ControlEvent
  | DefinitionEvent
  | FiringEvent
  | MemoryEvent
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
  /** Folds one page of events, all of its own types, inside a transaction. */
  fold(into: Table, events: Iterable<Folded>): void;
}

export function parseProjected(stream: string, json: string): ProjectedEvent {
  return decodeEvent(schemaOf(stream), json);
}

function schemaOf(stream: string): z.ZodType<ProjectedEvent> {
  if (stream.startsWith('run-')) return runEvent;
  if (stream.startsWith('budget-')) return budgetEvent;
  if (stream.startsWith('firing-')) return firingEvent;
  if (stream.startsWith('memory-')) return memoryEvent;
  if (isSignalStream(stream)) return signalEvent;
  if (stream === 'seals') return sealEvent;
  return stream.startsWith('definition-') ? definitionEvent : controlEvent;
}
