// The terms by which a run is found: its words, and marks for what it did. A mark begins with `#`, as no word does.
import {
  head,
  LIMITS,
  type Json,
  type RunEvent,
  type RunEventType,
  type UsageFigure,
} from '@belay/contracts';
import { dayOf } from '@belay/core';
import type { FeedRecord } from '@belay/store';
import { termsOfText } from './words.ts';

/** A run matches if it has any term from `first` to `last`. */
export type TermRange = readonly [first: string, last: string];

/** A figure of usage over some days. Only `outcomes` has an `outcome`. */
export interface Counting {
  readonly figure: UsageFigure;
  readonly firstDay: string;
  readonly lastDay: string;
  readonly outcome?: string | undefined;
}

export const ALL_DAYS = { firstDay: '', lastDay: '~' } as const;

export const SEARCHED_EVENTS = [
  'run_started',
  'user_intent',
  'reasoning',
  'mcp_tool_call',
  'undo_proposed',
  'permission_check',
  'approval_decided',
  'approval_withdrawn',
  'tool_result',
  'cost',
  'run_ended',
  'business_outcome',
] as const satisfies RunEventType[];

/** False for most results, whose text is not searched and may be long. */
export function mayHoldTerms({ type, json }: FeedRecord): boolean {
  return type !== 'tool_result' || json.includes('"ref":');
}

export function toolMark(tool: string): string {
  return `#tool ${JSON.stringify(head(tool, LIMITS.idLength))}`;
}

function figureMark(figure: UsageFigure, day: string, outcome?: string): string {
  return `#${figure} ${JSON.stringify(outcome ?? '')} ${day}`;
}

export function countedRange({ figure, firstDay, lastDay, outcome }: Counting): TermRange {
  return [figureMark(figure, firstDay, outcome), figureMark(figure, lastDay, outcome)];
}

export function termsOfEvent(event: RunEvent): Set<string> {
  const terms = new Set(marksOf(event));
  const room = terms.size + LIMITS.searchedTerms;
  function add(value: Json | undefined): void {
    if (value === undefined || value === null || terms.size >= room) return;
    if (typeof value === 'object') for (const part of Object.values(value)) add(part);
    else for (const term of termsOfText(String(value))) if (terms.size < room) terms.add(term);
  }
  for (const value of searchedIn(event)) add(value);
  return terms;
}

function searchedIn(event: RunEvent): (Json | undefined)[] {
  switch (event.type) {
    case 'run_started':
      return [event.metadata];
    case 'user_intent':
      return [event.intent, event.input];
    case 'reasoning':
      return event.calls.map(({ args }) => args);
    // A verdict has the arguments only where they are not those proposed, as after an edit or with bound ones.
    case 'permission_check':
    case 'mcp_tool_call':
    case 'undo_proposed':
      return [event.args];
    case 'tool_result':
      return [event.ref];
    case 'run_ended':
      return [event.outcome, event.output];
    case 'business_outcome':
      return [event.name, event.ref];
    default:
      return [];
  }
}

/** A figure's mark has the day on which `addUsage` counts the event. */
function marksOf(event: RunEvent): string[] {
  const today = (figure: UsageFigure): string => figureMark(figure, dayOf(event.at));
  switch (event.type) {
    case 'run_started':
      return event.undoOf === undefined ? [today('runs')] : [];
    case 'reasoning':
      return event.calls.map(({ tool }) => toolMark(tool));
    case 'permission_check':
      return [toolMark(event.tool), ...(event.result === 'denied' ? [today('denials')] : [])];
    case 'mcp_tool_call':
      return [toolMark(event.tool)];
    case 'approval_decided':
    case 'approval_withdrawn':
      return [today('approvals')];
    case 'cost':
      return event.childRunId === undefined ? [today('cost')] : [];
    case 'business_outcome':
      return [figureMark('outcomes', dayOf(event.occurredAt ?? event.at), event.name)];
    default:
      return [];
  }
}
