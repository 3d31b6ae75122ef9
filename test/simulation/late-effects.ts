// What must hold of writes that land or reply late, even where a person has misjudged them.
import { SETTLES_WITHIN_MS, TOOL_TIMEOUT_MS } from './definitions.ts';
import type { History, ToolStart } from './history.ts';
import { nameOf } from './safety.ts';
import type { Stage } from './workload.ts';

export function* retriesWait({ history }: Stage): Iterable<string> {
  for (const start of history.starts.filter(({ tool }) => tool.effect === 'write')) {
    const last = history.attemptsAt(start.callId).findLast(({ attempt }) => attempt < start.attempt);
    if (last === undefined || last.refused) continue;
    const waitedMs = start.started.at - last.started.at;
    const forced = history.decisions.some(
      ({ callId, force, made }) =>
        force && callId === start.callId && made.tick > last.started.tick && made.tick < start.started.tick,
    );
    if (waitedMs < TOOL_TIMEOUT_MS + SETTLES_WITHIN_MS && !forced)
      yield `${nameOf(start)} started ${waitedMs} ms after the attempt before it, which could still land.`;
  }
}

export function* knownSuccessesAreCharged({ history }: Stage): Iterable<string> {
  const known = knownSuccesses(history).filter(({ tool }) => ['pay', 'send'].includes(tool.name));
  const paid = known.reduce((sum, { args }) => sum + Number(args['amount']), 0);
  const used = [...history.used.values()].reduce(
    (sum, it) => sum + (it.budget === 'money' ? it.amount : 0),
    0,
  );
  if (paid > used) yield `The log holds payments of ${paid}, and the budget counts ${used}.`;
}

export function* doubtsAndRepeatsAreTold({ history }: Stage): Iterable<string> {
  const successes = knownSuccesses(history).filter(({ tool }) => tool.effect === 'write');
  for (const start of successes) {
    const repeated = successes.some((it) => it.callId === start.callId && it.attempt < start.attempt);
    if (
      repeated &&
      !history.all(start.runId, 'effect_repeated').some(({ callId }) => callId === start.callId)
    )
      yield `${nameOf(start)} repeated an effect, and nobody was told.`;
  }
  for (const runId of history.runs.keys()) {
    const end = history.endOf(runId);
    for (const { callId, tool } of end?.unknown ?? []) {
      const last = history
        .eventsOf(runId)
        .slice(0, end!.seq)
        .findLast((it) => it.type.startsWith('approval_') && 'callId' in it && it.callId === callId);
      if (tool !== 'delegate' && last?.type !== 'approval_requested')
        yield `Run ${runId} ended with no question about ${callId}.`;
    }
  }
}

function knownSuccesses(history: History): ToolStart[] {
  return history.starts.filter(
    ({ runId, callId, attempt, readOnly }) =>
      !readOnly &&
      history.all(runId, 'tool_result').some((it) => it.ok && it.callId === callId && it.attempt === attempt),
  );
}
