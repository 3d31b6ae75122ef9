// The other runs of a conversation, as they stood when a call was judged.
import { hashOf, type EventOf, type RunEvent, type RunsSeen } from '@belay/contracts';
import type { Reach, RunState } from '@belay/core';
import { ConversationReader, type RunSource } from '@belay/policy';
import { BrokenLogError, walkRun, type History, type Moment } from './history.ts';

type Check = EventOf<'permission_check'>;

/** Use one for many runs, and each ended turn is folded only once. */
export class PastConversations {
  readonly #history: History;
  readonly #reader = new ConversationReader();
  #last: { own: RunState; key: string; run: RunState } | undefined;

  constructor(history: History) {
    this.#history = history;
  }

  /** Exactly what the verdict says that its guard saw. Verdicts that were given together get the same object. */
  async asSeen(own: RunState, { runsSeen }: Check, reach: Reach): Promise<RunState> {
    if (runsSeen === undefined) return own;
    const key = hashOf([reach, runsSeen]);
    if (this.#last?.own === own && this.#last.key === key) return this.#last.run;
    const run = await this.#reader.read(own, reach, this.#at(runsSeen));
    this.#last = { own, key, run };
    return run;
  }

  /** The same, or if that guard read no other run, what their times say that it would have seen. */
  asThen(own: RunState, verdict: Check, reach: Reach): Promise<RunState> {
    if (verdict.runsSeen) return this.asSeen(own, verdict, reach);
    return this.#reader.read(own, reach, this.#before(own, verdict));
  }

  #at({ open, lastTurn }: RunsSeen): RunSource {
    const read = async (runId: string): Promise<RunState | undefined> => {
      const lastSeq = open[runId] ?? Infinity;
      const run = await this.#foldWhile(runId, ({ event }) => event.seq <= lastSeq);
      if (run === undefined && lastSeq !== -1)
        throw new BrokenLogError(runId, 0, 'is missing, and a verdict rests on that run');
      return run;
    };
    const isAnyOpen = Object.keys(open).length > 0;
    return { read, lastTurn, isTooNew: isAnyOpen ? ({ runId }) => Object.hasOwn(open, runId) : undefined };
  }

  /** Ledgers' clocks may differ, so whatever must have come first counts, whatever its time. */
  #before(own: RunState, verdict: Check): RunSource {
    const above = new Map<string, string>();
    const noteParent = ({ origin: { parent } }: RunState): unknown =>
      parent && above.set(parent.runId, parent.callId);
    noteParent(own);
    const read = async (runId: string): Promise<RunState | undefined> => {
      const callId = above.get(runId);
      const mustGoOn = ({ after, before }: Moment): boolean =>
        callId === undefined
          ? after.origin.parent === undefined && !before?.summary.endedAt
          : !before?.calls.some((call) => call.callId === callId && call.attempts.length > 0) &&
            !before?.pastSteps.some((calls) => calls.some((call) => call.callId === callId));
      const run = await this.#foldWhile(runId, (it) => cameFirst(it.event, verdict) || mustGoOn(it));
      if (run && callId !== undefined) noteParent(run);
      return run;
    };
    const at = Date.parse(verdict.at);
    return { read, isTooNew: ({ changedAt }) => changedAt > at };
  }

  async #foldWhile(runId: string, counts: (moment: Moment) => boolean): Promise<RunState | undefined> {
    let run: RunState | undefined;
    for await (const moment of walkRun(this.#history, runId)) {
      if (!counts(moment)) break;
      run = moment.after;
    }
    return run;
  }
}

/** Of two verdicts in the same millisecond, only one may see the other. */
function cameFirst(event: RunEvent, verdict: Check): boolean {
  if (event.at !== verdict.at) return Date.parse(event.at) < Date.parse(verdict.at);
  return event.type !== 'permission_check' || event.runId < verdict.runId;
}
