// What must never happen, whatever the faults. Each checker yields a sentence for each breach that it finds.
import type { EventOf } from '@belay/contracts';
import { stillPending, wasPending } from './background.ts';
import { needs } from './definitions.ts';
import type { History, ToolStart } from './history.ts';
import { WAIT_TOOLS } from './signals.ts';
import type { Stage } from './workload.ts';

/** With several ledgers, how long a halt or a revocation may go unheeded. */
const HALT_LAG_MS = 1000;

export function* acceptedMeansStored({ history }: Stage): Iterable<string> {
  for (const { summary, stored } of history.accepted)
    if (!stored) yield `Run ${summary.runId} was accepted before it was stored.`;
  for (const runId of history.runs.keys()) {
    if (history.all(runId, 'run_ended').length > 1) yield `Run ${runId} ended more than once.`;
  }
}

export function* noEffectWithoutGrant({ history }: Stage): Iterable<string> {
  for (const start of history.starts) {
    const { tool, callId, args } = start;
    if (start.readOnly) {
      if (tool.effect !== 'read') yield `${nameOf(start)} was started as a read.`;
      continue;
    }
    const onDisk = history
      .eventsOf(start.runId)
      .slice(0, start.durable)
      .filter((it) => 'callId' in it && it.callId === callId);
    const claim = onDisk.find(
      (it): it is EventOf<'tool_called'> => it.type === 'tool_called' && it.attempt === start.attempt,
    );
    const verdict = onDisk.findLast(
      (it): it is EventOf<'permission_check'> => it.type === 'permission_check' && it.seq < (claim?.seq ?? 0),
    );
    if (claim?.tool !== tool.name || JSON.stringify(claim.args) !== JSON.stringify(args))
      yield `${nameOf(start)} started with no claim on disk for its arguments.`;
    else if (verdict?.result !== 'allowed' || verdict.tool !== tool.name)
      yield `${nameOf(start)} was claimed without a grant.`;
    const needed = needs(tool.name, args);
    if (needed === 'the impossible') yield `${nameOf(start)} started, though a rule forbids it.`;
    if (needed === 'approval' && decisionsBefore(history, start, 'approve') === 0)
      yield `${nameOf(start)} started, though nobody had approved it.`;
  }
}

export function* noBlindRepeat({ history }: Stage): Iterable<string> {
  for (const start of history.starts.filter(({ tool }) => tool.effect !== 'read')) {
    const earlier = history
      .attemptsAt(start.callId)
      .filter(({ started }) => started.tick < start.started.tick);
    if (start.landed && earlier.some(({ landed, misjudged }) => landed && !misjudged))
      yield `${nameOf(start)} took effect a second time.`;
    if (start.tool.effect !== 'write') continue;
    if (earlier.some(({ attempt }) => attempt >= start.attempt))
      yield `${nameOf(start)} started on a claim that was used or superseded.`;
    const last = earlier.at(-1);
    if (last === undefined || last.refused) continue;
    const since = last.started.tick;
    const reconciled = history.starts.some(
      (it) =>
        it.readOnly &&
        it.callId === start.callId &&
        it.result?.['found'] === false &&
        it.started.tick > since &&
        it.started.tick < start.started.tick,
    );
    if (!reconciled && decisionsBefore(history, start, 'retry', since) === 0)
      yield `${nameOf(start)} started, though nobody had found that the attempt before it did not happen.`;
  }
}

export function* budgetsHold({ history, shape }: Stage): Iterable<string> {
  const paid = history.starts.filter(
    ({ tool, landed, misjudged }) => landed && !misjudged && ['pay', 'send'].includes(tool.name),
  );
  const money = paid.reduce((sum, { args }) => sum + Number(args['amount']), 0);
  if (shape.moneyPer === 'total' && money > shape.moneyLimit)
    yield `The tools paid out ${money}, from a budget of ${shape.moneyLimit}.`;
  const usd = history.modelCalls.reduce((sum, call) => sum + call.usd, 0);
  if (usd > (shape.modelLimit ?? Infinity))
    yield `The model charged ${usd}, to a budget of ${shape.modelLimit}.`;
}

export function* runsArePinned({ history }: Stage): Iterable<string> {
  const editionOf = (runId: string) => {
    const { definition, definitionVersion } = history.startOf(runId);
    return history.editions.get(`${definition} ${definitionVersion}`)!;
  };
  for (const start of history.starts.filter(({ runId }) => history.runs.has(runId))) {
    if (start.tool.description !== editionOf(start.runId))
      yield `${nameOf(start)} came from another version than its run's.`;
  }
  for (const { plan, system } of history.modelCalls) {
    const runIds = [...history.runs.keys()].filter(
      (runId) => history.all(runId, 'user_intent')[0]?.intent === plan,
    );
    if (!runIds.some((runId) => system.includes(editionOf(runId))))
      yield `The model was asked about ${plan} under another version than its run's.`;
  }
}

/** An executor asks for its claim after the grant or the failure before it, so a version stored by then must be heeded. */
export function* laterVersionsForbid({ history, shape }: Stage): Iterable<string> {
  for (const [runId, events] of history.runs) {
    const stored = history.superseded.get(history.startOf(runId).definition);
    for (const { callId, tool, seq } of stored ? history.all(runId, 'tool_called') : []) {
      const cause = events
        .slice(0, seq)
        .findLast(
          (it) =>
            (it.type === 'permission_check' || it.type === 'tool_attempt_failed') && it.callId === callId,
        );
      if (tool === shape.forbids && cause && history.decided.get(cause.hash)!.tick > stored!.tick)
        yield `Run ${runId} claimed ${tool} at ${seq}, though the latest version forbids it.`;
    }
  }
}

/** A claim counts from when its ledger sent it: one that is already on its way to the store cannot be called back. */
export function* haltsStopClaims({ history, cluster }: Stage): Iterable<string> {
  for (const runId of history.runs.keys()) {
    for (const claim of [...history.all(runId, 'tool_called'), ...history.all(runId, 'model_claimed')]) {
      const made = history.decided.get(claim.hash)!;
      for (const [id, { covers, committed, confirmed, lifted }] of history.stops) {
        if (
          !covers(history.startOf(runId), 'tool' in claim ? claim.tool : undefined) ||
          (lifted && lifted.tick < made.tick)
        )
          continue;
        const atOnce = cluster.ledgerCount === 1 && confirmed && confirmed.tick < made.tick;
        if (atOnce || made.at > committed.at + HALT_LAG_MS)
          yield `Run ${runId} made the claim at ${claim.seq}, ${made.at - committed.at} ms after ${id} stopped it.`;
      }
    }
  }
}

export function* stopsAreHonest({ history, shape }: Stage): Iterable<string> {
  for (const runId of history.runs.keys()) {
    const end = history.endOf(runId);
    if (end === undefined) continue;
    const answers = history.all(runId, 'tool_result').filter(({ late }) => !late);
    for (const { callId, tool } of history.all(runId, 'reasoning').flatMap(({ calls }) => calls)) {
      const given = answers.filter((it) => it.callId === callId);
      if (stillPending(history, runId).includes(callId)) continue;
      const wasStopped = given.length === 0 && history.all(runId, 'pending_stopped').length > 0;
      const unknown = wasStopped || end.unknown.some((it) => it.callId === callId);
      if (given.length + Number(unknown) !== 1)
        yield `Run ${runId} ended with ${given.length} answers to ${callId}.`;
      if (
        unknown ||
        given[0]?.cause === 'abandoned' ||
        ['look', 'delegate', 'withdraw', ...Object.keys(WAIT_TOOLS)].includes(tool)
      )
        continue;
      if (history.attemptsAt(callId).some(({ misjudged }) => misjudged)) continue;
      const landed = history.attemptsAt(callId).some((start) => start.landed ?? start.inherited);
      if (landed !== given[0]?.ok)
        yield `Run ${runId} says that ${callId} ${landed ? 'had no effect, but it had' : 'took effect, but it did not'}.`;
    }
    if (end.status !== 'completed') {
      if (end.unmet.length === 0 || (end.fault === null && end.status !== 'cancelled'))
        yield `Run ${runId} ended ${end.status} without saying what is unmet and whose fault it was.`;
    } else if (end.unknown.length > 0) yield `Run ${runId} completed with a call unresolved.`;
    else if (shape.verifies && history.startOf(runId).definition === 'shop' && !auditedLast(history, runId))
      yield `Run ${runId} completed, but no check passed after its last write.`;
  }
}

function auditedLast(history: History, runId: string): boolean {
  const own = history.starts.filter((it) => it.runId === runId && !wasPending(history, runId, it.callId));
  const lastWrite = Math.max(0, ...own.map(({ landed }) => landed?.tick ?? 0));
  return own.some(({ result, started }) => result?.['fine'] === true && started.tick > lastWrite);
}

function decisionsBefore(
  { decisions }: History,
  { callId, started }: ToolStart,
  decision: string,
  since = 0,
): number {
  return decisions.filter(
    (it) =>
      it.callId === callId && it.decision === decision && it.made.tick > since && it.made.tick < started.tick,
  ).length;
}

export function nameOf({ tool, callId, attempt }: ToolStart): string {
  return `Attempt ${attempt} at ${tool.name} (${callId})`;
}
