import {
  hashOf,
  type Difference,
  type EventOf,
  type JsonObject,
  type Spend,
  type Verdict,
} from '@belay/contracts';
import { decide, findCall, type RunState } from '@belay/core';
import { judge, judgeStep, type Successor } from '@belay/policy';

type Check = EventOf<'permission_check'>;
type Mismatch = Omit<Difference, 'seq' | 'kind'>;

const COMPARED = [
  'result',
  'reason',
  'rule',
  'policy',
  'saw',
  'sources',
  'args',
  'confirm',
  'quorums',
] as const;

/** Judges a step again, once for all the verdicts that a guard gave together. */
export class Rejudging {
  #last: { seen: RunState; judgedAt: string; verdicts: Verdict[] } | undefined;

  /** `seen` is the run as the guard had it, and `before` as the ledger had it. */
  compare(
    event: Check,
    seen: RunState | undefined,
    before: RunState,
    successor?: Successor,
  ): Mismatch | undefined {
    const subject = `The verdict on ${event.tool} (${event.callId})`;
    const verdict =
      seen &&
      (successor
        ? overruling(event, seen, successor)
        : this.#verdicts(seen, event).find(({ callId }) => callId === event.callId));
    const logged = verdict && asLogged(verdict, event, before);
    if (!verdict || !logged) return { message: `${subject} answers no call that was waiting for one.` };

    const paid = event.result === 'allowed' ? amounts(event.holds ?? []) : [];
    const owed = logged.result === 'allowed' ? amounts(verdict.spend) : [];
    const [recorded, derived] = [partsOf(event, paid), partsOf(logged, owed)];
    const field = [...COMPARED, 'spend'].find((it) => hashOf([recorded[it]]) !== hashOf([derived[it]]));
    if (field === undefined) return undefined;
    return {
      message: `${subject} differs in its ${field} from what the definition gives.`,
      recorded,
      derived,
    };
  }

  #verdicts(seen: RunState, { judgedAt, guardVersion = 1 }: Check): Verdict[] {
    if (this.#last?.seen !== seen || this.#last.judgedAt !== judgedAt)
      this.#last = {
        seen,
        judgedAt,
        verdicts: judgeStep(seen, Date.parse(judgedAt), Infinity, guardVersion),
      };
    return this.#last.verdicts;
  }
}

/** Which version was the latest rests on another stream, so that is taken as it stands. Whether it denies the call is not. */
function overruling(
  { callId, judgedAt, guardVersion }: Check,
  seen: RunState,
  successor: Successor,
): Verdict | undefined {
  const call = findCall(seen, callId);
  return call && judge(seen, call, Date.parse(judgedAt), { guardVersion, successor });
}

type Logged = Pick<Check, (typeof COMPARED)[number]>;

/** What is left of a budget rests on other runs, so its denial is taken as it stands, if the call did spend from it. */
function asLogged(verdict: Verdict, event: Check, before: RunState): Logged | undefined {
  const budget = verdict.spend.find((it) => it.budget === event.exhausted)?.budget;
  const exhausted = budget === undefined ? undefined : { budget, reason: event.reason };
  const verdicts = [{ ...verdict, holds: [], exhausted }];
  const decided = decide(before, { type: 'record_verdicts', verdicts }, Date.parse(event.at));
  return 'code' in decided ? undefined : decided.events.find((it) => it.type === 'permission_check');
}

function amounts(spends: readonly Spend[]): string[] {
  return spends.map(({ budget, key, amount }) => `${amount} of ${budget}${key && ` for ${key}`}`).toSorted();
}

function partsOf(
  { result, reason, rule, confirm, quorums, policy, saw, sources, args }: Logged,
  spend: string[],
): JsonObject {
  return {
    result,
    reason,
    rule: rule ?? null,
    ...(policy && { policy }),
    saw: saw ?? null,
    ...(sources && { sources }),
    args: args ?? null,
    ...(confirm && { confirm }),
    ...(quorums && { quorums }),
    spend,
  };
}
