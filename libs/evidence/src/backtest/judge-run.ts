// Judges every trip of one run through the guard by another definition. Budgets come later, across runs.
import type { DefinitionVersion, EventOf, JsonObject, Verdict } from '@belay/contracts';
import { findCall, hadEffect, type RunState } from '@belay/core';
import { reachUnder } from '@belay/policy';
import { GuardViews } from '../guard-views.ts';
import { walkRun, type History, type Moment } from '../history.ts';
import type { PastConversations } from '../past-conversations.ts';
import { lookupKey, recast, type Recorded } from './recast.ts';

type Check = EventOf<'permission_check'>;

export interface Trip {
  readonly event: Check;
  /** Later trips follow an approval, a lapsed grant or a retry. */
  readonly first: boolean;
  readonly last: boolean;
  /** The `seq` of the event that shows the call to have had no effect, though it was granted. */
  readonly releasedAt: number | undefined;
  /** The other definition's verdict, or why it can give none. */
  readonly judged: Verdict | { readonly gap: string };
}

export interface JudgedRun {
  /** By `seq`. */
  readonly trips: ReadonlyMap<number, Trip>;
  /** The `seq` of the last trip. */
  readonly lastTrip: number;
}

/** The verdicts that one guard gave together. */
interface Sitting extends Recorded {
  readonly boundArgs: Map<string, JsonObject>;
  readonly events: Check[];
}

/** A fallback keeps its call's id, but is judged and paid for by itself. */
export function useOf({ callId, tool }: { callId: string; tool: string }): string {
  return `${callId} ${tool}`;
}

export async function judgeRun(
  history: History,
  runId: string,
  pinned: DefinitionVersion | undefined,
  conversations: PastConversations,
  alsoUntrusted: RunState['alsoUntrusted'],
): Promise<JudgedRun> {
  const record = new RunRecord();
  for await (const moment of walkRun(history, runId)) record.note(moment);
  const trips = new Map<number, Trip>();
  for (const sitting of record.sittings) {
    const [opening] = sitting.events;
    const reach = pinned ? reachUnder({ ...sitting.seen, pinned }) : 'none';
    const seen = opening ? await conversations.asThen(sitting.seen, opening, reach) : sitting.seen;
    const judge = judgeOf({ ...sitting, seen: { ...seen, alsoUntrusted } }, pinned);
    for (const event of sitting.events) {
      const { first, last, releasedAt } = record.uses.get(useOf(event)) ?? {};
      const place = { first: first === event.seq, last: last === event.seq, releasedAt };
      trips.set(event.seq, { event, ...place, judged: judge(event.callId) });
    }
  }
  return { trips, lastTrip: record.sittings.at(-1)?.events.at(-1)?.seq ?? -1 };
}

function judgeOf(
  sitting: Sitting,
  pinned: DefinitionVersion | undefined,
): (callId: string) => Trip['judged'] {
  if (pinned === undefined)
    return () => ({ gap: `the folder has no definition ${sitting.seen.summary.definition}` });
  const { verdicts, gaps } = recast(sitting, pinned);
  return (callId) => {
    const verdict = gaps.has(callId) ? undefined : verdicts.find((it) => it.callId === callId);
    return verdict ?? { gap: gaps.get(callId) ?? 'the log does not show what its guard saw' };
  };
}

class RunRecord {
  readonly sittings: Sitting[] = [];
  readonly uses = new Map<string, { first: number; last: number; granted: boolean; releasedAt?: number }>();
  readonly #views = new GuardViews();
  readonly #sourceArgs = new Map<string, JsonObject>();
  readonly #lookupArgs = new Map<string, JsonObject>();

  note(moment: Moment): void {
    const { event, after, before = after } = moment;
    this.#views.note(moment);
    if (event.type === 'reasoning') this.#lookupArgs.clear();
    if (event.type === 'source_read') this.#sourceArgs.set(event.name, event.args);
    if (event.type === 'tool_read' && event.purpose === 'lookup')
      this.#lookupArgs.set(lookupKey(event.callId, event.name), event.args);
    if (event.type === 'permission_check') this.#noteVerdict(event, this.#views.of(event) ?? before);
    if (event.type !== 'tool_result' && event.type !== 'fallback_selected') return;
    const [was, is] = [findCall(before, event.callId), findCall(after, event.callId)];
    const use = was && this.uses.get(useOf(was));
    if (use?.granted && is && !hadEffect(is)) use.releasedAt ??= event.seq;
  }

  #noteVerdict(event: Check, seen: RunState): void {
    const now = Date.parse(event.judgedAt);
    let sitting = this.sittings.at(-1);
    if (sitting?.seen !== seen || sitting.now !== now) {
      const [sourceArgs, lookupArgs] = [new Map(this.#sourceArgs), new Map(this.#lookupArgs)];
      sitting = { seen, now, sourceArgs, lookupArgs, boundArgs: new Map(), events: [] };
      this.sittings.push(sitting);
    }
    sitting.events.push(event);
    if (event.args) sitting.boundArgs.set(event.callId, event.args);
    const { first = event.seq, granted = false } = this.uses.get(useOf(event)) ?? {};
    this.uses.set(useOf(event), { first, last: event.seq, granted: granted || event.result === 'allowed' });
  }
}
