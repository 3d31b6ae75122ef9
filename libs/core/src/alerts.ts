// Which events raise which alerts.
import type { AlertKind, RollbackEvent, RunEvent } from '@belay/contracts';
import { MODEL_BUDGET_UNMET } from './run/ending.ts';

export type AlertSource = RunEvent | RollbackEvent;

export const ALERT_SOURCES: Readonly<Record<AlertKind, readonly AlertSource['type'][]>> = {
  run_failed: ['run_ended'],
  run_stopped: ['run_ended'],
  tool_failed: ['tool_result', 'fallback_selected'],
  tool_uncertain: ['tool_uncertain'],
  effect_repeated: ['effect_repeated'],
  approval_requested: ['approval_requested'],
  budget_exhausted: ['permission_check', 'run_ended'],
  version_rolled_back: ['version_rolled_back'],
};

export interface Alert {
  readonly type: AlertKind;
  /** What happened, for a person. */
  readonly text: string;
}

export function alertsOf(event: AlertSource): Alert[] {
  switch (event.type) {
    case 'run_ended': {
      const { status, outcome: text, unmet } = event;
      if (status === 'failed') return [{ type: 'run_failed', text }];
      if (status !== 'stopped') return [];
      const stopped: Alert = { type: 'run_stopped', text };
      return unmet.includes(MODEL_BUDGET_UNMET) ? [stopped, { type: 'budget_exhausted', text }] : [stopped];
    }
    case 'tool_result':
      return event.cause === 'failed'
        ? [{ type: 'tool_failed', text: `${event.tool} failed. ${event.error}` }]
        : [];
    case 'fallback_selected':
      return [
        { type: 'tool_failed', text: `A tool failed, and ${event.tool} is tried instead. ${event.error}` },
      ];
    case 'tool_uncertain':
      return [{ type: 'tool_uncertain', text: event.reason }];
    case 'effect_repeated':
      return [{ type: 'effect_repeated', text: `${event.tool} took effect more than once for one call.` }];
    case 'approval_requested':
      if (event.kind === 'confirm') return [];
      return [{ type: 'approval_requested', text: `${event.tool} waits for a person: ${event.reason}` }];
    case 'permission_check':
      return event.exhausted === undefined ? [] : [{ type: 'budget_exhausted', text: event.reason }];
    case 'version_rolled_back': {
      const { type, version, to, by, reason = '' } = event;
      return [
        { type, text: `Version ${version} was rolled back to version ${to} by ${by}. ${reason}`.trim() },
      ];
    }
    default:
      return [];
  }
}
