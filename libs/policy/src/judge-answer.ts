// Judging a model's answer before it is stored, so that it and its verdicts share one append.
import { named, type Definition, type RecordAnswer, type Verdict } from '@belay/contracts';
import { awaitsCheck, decide, type RunState } from '@belay/core';
import { judgeStep } from './judge.ts';
import { toRecord } from './needs.ts';

/** Whether the answer has calls for the guard, and none of them waits for a budget. A lookup comes before that. */
export function canBeJudgedAtOnce({ grants }: Definition, { answer }: RecordAnswer): boolean {
  const calls = answer.ok ? answer.reply.calls.filter(({ invalid }) => invalid === undefined) : [];
  const wanted = calls.map(({ tool }) => named(grants, tool));
  return (
    wanted.length > 0 &&
    wanted.every((grant) => grant && (grant.spend.length === 0 || grant.lookup.length > 0))
  );
}

/** The verdicts that the run will wait for once `report` is stored. Its events count towards `enoughBytes`. */
export function judgeAnswer(
  state: RunState,
  report: RecordAnswer,
  now: number,
  enoughBytes: number,
): Verdict[] {
  const decided = decide(state, { type: 'record_answer', ...report }, now);
  if ('code' in decided || !awaitsCheck(decided.state)) return [];
  const room = enoughBytes - Buffer.byteLength(JSON.stringify(decided.events));
  return room > 0 ? toRecord(judgeStep(decided.state, now, room)) : [];
}
