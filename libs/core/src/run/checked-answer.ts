import { advance } from './advance.ts';
import { recordVerdicts } from './checks.ts';
import type { CommandOf } from './commands.ts';
import type { Draft } from './draft.ts';
import { recordAnswer } from './planning.ts';

/**
 * The events of `record_answer` and then of `record_verdicts`. The verdicts count only on the very state that the guard
 * judged: another planner's answer for this step would have the same call ids, and other calls.
 */
export function recordCheckedAnswer(draft: Draft, command: CommandOf<'record_checked_answer'>): void {
  const { report, after, verdicts } = command;
  const hasMoved = draft.state.lastSeq !== after;
  recordAnswer(draft, { type: 'record_answer', ...report });
  advance(draft);
  // Nothing has been reserved for them, so one that spends must come by itself.
  const count = verdicts.every(
    ({ judgedOn, spend }) => judgedOn === draft.state.lastSeq && spend.length === 0,
  );
  if (hasMoved || !count) return;
  recordVerdicts(draft, { type: 'record_verdicts', verdicts: verdicts.map((it) => ({ ...it, holds: [] })) });
}
