// Judges the recorded calls of a whole store by definitions that were never published. It writes nothing.
import {
  describeQuorum,
  hashOf,
  type Bundle,
  type DefinitionVersion,
  type Untrusted,
  type Reviewers,
  type VerdictResult,
} from '@belay/contracts';
import { runStream, untrustedIn } from '@belay/core';
import type { FeedRecord, Position } from '@belay/store';
import { LRUCache } from 'lru-cache';
import { startOf, type History } from '../history.ts';
import { PastConversations } from '../past-conversations.ts';
import { judgeRun, useOf, type JudgedRun, type Trip } from './judge-run.ts';
import { TrialBudgets, type Refund } from './trial-budgets.ts';
import { TrialUndos, UNDO_TYPES } from './trial-undos.ts';

interface RecordedCall {
  readonly runId: string;
  readonly callId: string;
  readonly tool: string;
  readonly was: VerdictResult;
}

export type ChangedCall = RecordedCall & {
  readonly now: VerdictResult;
  readonly reason: string;
  /** Whom the call was and would be put before, where that changes and is not just any approver. */
  readonly asks?: { readonly was: string; readonly now: string };
};
export type UnjudgedCall = RecordedCall & { readonly reason: string };

export interface BacktestOptions {
  /** These two narrow what is reported. Every run still counts toward budgets. */
  readonly definition?: string | undefined;
  readonly since?: string | undefined;
  /** Findings are handed over as they are made, and none is kept. */
  readonly onChanged: (call: ChangedCall) => void;
  readonly onUnjudged: (call: UnjudgedCall) => void;
  /** In events. `total` is undefined where the store cannot tell. */
  readonly onProgress?: (done: number, total: number | undefined) => void;
}

export interface BacktestTotals {
  readonly runs: number;
  /** Those that reached the guard, judged here or not. */
  readonly calls: number;
  /** From the first call to the last, and at least 1. */
  readonly days: number;
  /** Among the calls that could be judged. */
  readonly reviews: { readonly was: number; readonly now: number; readonly morePerDay: number };
}

type OpenRun = JudgedRun & { readonly reported: boolean };

const FEED_TYPES = ['run_started', 'permission_check', 'tool_result', 'fallback_selected', ...UNDO_TYPES];
const FEED_PAGE = 512;
const CACHED_TRIPS = 20_000;
const DAY_MS = 86_400_000;

export function backtest(
  history: History,
  bundle: Bundle,
  options: BacktestOptions,
): Promise<BacktestTotals> {
  return new Backtest(history, bundle, options).run();
}

class Backtest {
  readonly #history: History;
  readonly #options: BacktestOptions;
  readonly #candidates: ReadonlyMap<string, DefinitionVersion>;
  readonly #untrusted: Record<string, Untrusted>;
  readonly #budgets: TrialBudgets;
  readonly #spends: boolean;
  /** Undefined where the folder can undo nothing. */
  readonly #undos: TrialUndos | undefined;
  readonly #conversations: PastConversations;
  /** Runs that the feed is in the middle of. One that falls out is read again. */
  readonly #open = new LRUCache<string, OpenRun>({
    maxSize: CACHED_TRIPS,
    sizeCalculation: ({ trips }) => Math.min(CACHED_TRIPS, trips.size + 1),
  });
  /** Calls sent to review that the feed will show going through the guard again. */
  readonly #inReview = new Set<string>();
  /** By the run and `seq` of the failure that the feed has yet to reach. */
  readonly #refunds = new Map<string, Refund>();
  readonly #totals = { runs: 0, calls: 0, was: 0, now: 0, from: Infinity, to: -Infinity };

  constructor(history: History, { definitions, budgets }: Bundle, options: BacktestOptions) {
    this.#history = history;
    this.#options = options;
    this.#conversations = new PastConversations(history);
    const unpublished = { version: 1, publishedAt: '', publishedBy: '' };
    this.#candidates = new Map(
      definitions.map((definition) => [
        definition.name,
        { ...unpublished, hash: hashOf(definition), definition },
      ]),
    );
    this.#untrusted = untrustedIn(definitions);
    this.#budgets = new TrialBudgets(budgets);
    this.#spends = definitions.some(({ grants }) => grants.some(({ spend }) => spend.length > 0));
    if (definitions.some(({ tools }) => tools.some(({ undo }) => undo))) this.#undos = new TrialUndos();
  }

  async run(): Promise<BacktestTotals> {
    let after: Position | undefined;
    let total: number | undefined;
    // It ends where the log ended at the start, however fast a server goes on writing.
    for (let done = 0, atEnd = false; !atEnd && done < (total ?? Infinity);) {
      const page = await this.#history.store.readAll({ after, types: FEED_TYPES, limit: FEED_PAGE });
      for (const record of page.records) {
        this.#undos?.take(record);
        await this.#take(record);
      }
      done += page.passed;
      total ??= page.remaining === undefined ? undefined : done + page.remaining;
      ({ position: after, atEnd } = page);
      this.#options.onProgress?.(Math.min(done, total ?? done), total);
    }
    const { runs, calls, was, now, from, to } = this.#totals;
    const days = Math.max(1, (to - from) / DAY_MS);
    return {
      runs,
      calls,
      days: rounded(days),
      reviews: { was, now, morePerDay: rounded((now - was) / days) },
    };
  }

  async #take({ stream, revision, type, json }: FeedRecord): Promise<void> {
    const runId = stream.slice(runStream('').length);
    if (type === 'run_started' && this.#isReported(startOf(json))) this.#totals.runs++;
    this.#refunds.get(`${runId} ${revision}`)?.();
    this.#refunds.delete(`${runId} ${revision}`);
    const run = type === 'permission_check' ? await this.#judged(runId, revision) : undefined;
    const trip = run?.trips.get(revision);
    if (run === undefined || trip === undefined) return;
    this.#decide(trip, run.reported);
    if (revision === run.lastTrip) this.#open.delete(runId);
  }

  async #judged(runId: string, seq: number): Promise<OpenRun | undefined> {
    const cached = this.#open.get(runId);
    if (cached?.trips.has(seq)) return cached;
    const [first = ''] = await this.#history.store.read(runStream(runId), 0, 1);
    const start = startOf(first);
    const reported = this.#isReported(start);
    if (!reported && !this.#spends) return undefined;
    const candidate = this.#candidates.get(start?.definition ?? '');
    const run = {
      ...(await judgeRun(this.#history, runId, candidate, this.#conversations, this.#untrusted)),
      reported,
    };
    this.#open.set(runId, run);
    return run;
  }

  /** A start that cannot be read is let through, so that reading its run says what is wrong. */
  #isReported(start: { definition: string; at: string } | undefined): boolean {
    if (start === undefined) return true;
    const { definition = start.definition, since = start.at } = this.#options;
    return start.definition === definition && Date.parse(start.at) >= Date.parse(since);
  }

  #decide(trip: Trip, reported: boolean): void {
    const { event, first, last, releasedAt } = trip;
    // A later trip matters only where the call is still unpaid, since a person may have approved it.
    if (!first && !this.#inReview.delete(useOf(event))) return;
    const { verdict, refund } = this.#fund(trip);
    if (refund && releasedAt !== undefined) this.#refunds.set(`${event.runId} ${releasedAt}`, refund);
    else if (refund) this.#undos?.spent(event.callId, refund);
    if (!last && (verdict.now ?? event.result) === 'review') this.#inReview.add(useOf(event));
    if (first && reported) this.#report(trip, verdict);
  }

  /** A call that cannot be judged spends what it really did. */
  #fund({ event, judged }: Trip): { verdict: NewVerdict; refund?: Refund } {
    const now = Date.parse(event.judgedAt);
    if ('gap' in judged)
      return {
        verdict: { reason: judged.gap },
        refund: event.holds && this.#budgets.count(event.holds, now),
      };
    const verdict = { now: judged.result, reason: judged.reason, reviewers: judged };
    if (judged.spend.length === 0) return { verdict };
    const taken = this.#budgets.take(judged.spend, now);
    return typeof taken === 'string'
      ? { verdict: { now: 'denied', reason: taken } }
      : { verdict, refund: taken };
  }

  #report({ event }: Trip, { now, reason, reviewers = {} }: NewVerdict): void {
    const { runId, callId, tool, result: was } = event;
    const totals = this.#totals;
    totals.calls++;
    totals.from = Math.min(totals.from, Date.parse(event.judgedAt));
    totals.to = Math.max(totals.to, Date.parse(event.judgedAt));
    if (now === undefined) return this.#options.onUnjudged({ runId, callId, tool, was, reason });
    if (asksStaff(was, event)) totals.was++;
    if (asksStaff(now, reviewers)) totals.now++;
    const asks = { was: whoIsAsked(was, event), now: whoIsAsked(now, reviewers) };
    const others = asks.was !== asks.now && [event, reviewers].some((it) => it.confirm ?? it.quorums);
    if (now !== was || others)
      this.#options.onChanged({ runId, callId, tool, was, now, reason, ...(others && { asks }) });
  }
}

/** Without `now`, the reason is why there is no verdict. */
interface NewVerdict {
  readonly now?: VerdictResult;
  readonly reason: string;
  readonly reviewers?: Reviewers;
}

function asksStaff(result: VerdictResult, { confirm, staffNext }: Reviewers): boolean {
  return result === 'review' && (!confirm || staffNext === true);
}

function whoIsAsked(result: VerdictResult, reviewers: Reviewers): string {
  const staff = reviewers.quorums?.map(describeQuorum).toSorted().join(' and ') ?? 'any approver';
  const asked = [reviewers.confirm && 'the customer', asksStaff(result, reviewers) && staff];
  return asked.filter(Boolean).join(', then ') || 'nobody';
}

function rounded(value: number): number {
  return Math.round(value * 100) / 100;
}
