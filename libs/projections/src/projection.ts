import {
  budgetEvent,
  controlEvent,
  definitionEvent,
  runEvent,
  type BudgetEvent,
  type ControlEvent,
  type DefinitionEvent,
  type RunEvent,
} from '@belay/contracts';
import type { Connection } from '@belay/store';

export type ProjectedEvent = RunEvent | BudgetEvent | ControlEvent | DefinitionEvent;

/** A fold from events to rows. It reads no clock and causes no effect, so a rebuild gives the same rows. */
export interface Projection {
  readonly name: string;
  readonly schema: string;
  readonly types: readonly ProjectedEvent['type'][];
  /** Types whose large fields it needs whole, not as excerpts. */
  readonly whole?: readonly ProjectedEvent['type'][];
  /** Prepares its statements once, and returns the fold's step. */
  bind(database: Connection): (event: ProjectedEvent, stream: string) => void;
}

export function parseProjected(stream: string, json: string): ProjectedEvent {
  const event: unknown = JSON.parse(json);
  if (stream.startsWith('run-')) return runEvent.parse(event);
  if (stream.startsWith('budget-')) return budgetEvent.parse(event);
  return stream.startsWith('definition-') ? definitionEvent.parse(event) : controlEvent.parse(event);
}
