import {
  GUARD_VERSION,
  hashOf,
  isLongInteger,
  messageOf,
  named,
  type Definition,
  type JsonObject,
  type Precedent,
  type Spend,
  type ToolGrant,
  type ToolSpec,
  type Verdict,
} from '@belay/contracts';
import {
  boundNames,
  callsInTurn,
  decimalOf,
  doubtsAround,
  ifWritesSucceed,
  isInStage,
  pendingElsewhere,
  pendingTwin,
  precedentsOf,
  sumOf,
  type Call,
  type RunState,
} from '@belay/core';
import { withConsent } from './consent.ts';
import { evaluate } from './expression/evaluate.ts';
import { ExpressionError } from './expression/expression-error.ts';
import { valuesSeen } from './expression/values-seen.ts';
import type { Scope } from './expression/variables.ts';
import { repeatedByRetry } from './retried-writes.ts';
import { isRounding, withRounding } from './rounding.ts';
import { validateAgainst } from './schema.ts';
import { checkArguments } from './schema/fit.ts';
import {
  denied,
  grantOf,
  heldBy,
  matchingRules,
  needing,
  standingAuthority,
  standingConfirmation,
  type Finding,
} from './finding.ts';
import { groundsOf, withGrounds } from './grounded.ts';
import { overrule, withSuccessor, type Successor } from './later-version.ts';
import { firstNeeded, firstUnread, unmadeFor } from './needs.ts';
import { bindArgs, completeArgs, scopeOf } from './scope.ts';
import { describe, keyOf } from './key.ts';

type Judgement = Finding & Partial<Pick<Verdict, 'args' | 'saw' | 'sources' | 'spend'>>;

interface Judging {
  /**
   * Only a replay asks for 1, which rounded numbers, filled in no defaults, took unlisted names, held no call back,
   * gave one reason and forgot rejections.
   */
  readonly guardVersion?: number;
  readonly successor?: Successor | undefined;
}

/**
 * Judges the calls that wait for the guard, in order: each sees what became of those before it. It stops once
 * the verdicts would add `enoughBytes` to the log.
 */
export function judgeStep(
  state: RunState,
  now: number,
  enoughBytes = Infinity,
  guardVersion = GUARD_VERSION,
): Verdict[] {
  const verdicts: Verdict[] = [];
  let seen = state;
  let bytes = 0;
  const calls = guardVersion === 1 ? state.calls : callsInTurn(state);
  for (const call of calls.filter(({ phase }) => phase.is === 'checking')) {
    const verdict = judge(seen, call, now, { guardVersion });
    verdicts.push({ ...verdict, judgedOn: state.lastSeq });
    // A request for approval holds the arguments.
    bytes += Buffer.byteLength(JSON.stringify([verdict, verdict.args ?? call.args]));
    if (bytes >= enoughBytes) break;
    seen = { ...seen, calls: seen.calls.map((it) => (it === call ? asJudged(call, verdict) : it)) };
  }
  return verdicts;
}

function asJudged(call: Call, { args = call.args, result, needs }: Verdict): Call {
  if (result !== 'denied' || needs !== undefined) return { ...call, judgedArgs: args };
  const message = { role: 'tool', callId: call.callId, tool: call.tool, ok: false, text: '' } as const;
  return { ...call, judgedArgs: args, phase: { is: 'answered', status: 'denied', result: null, message } };
}

/** Never throws: whatever goes wrong while judging denies the call. */
export function judge(state: RunState, call: Call, now: number, judging: Judging = {}): Verdict {
  const { guardVersion = GUARD_VERSION, successor } = judging;
  const verdict = {
    callId: call.callId,
    round: call.round,
    judgedAt: now,
    spend: [],
    guardVersion,
    ...(state.relatives && { runsSeen: state.relatives.seen }),
  };
  const derive = (): Judgement =>
    eitherWay(state, (run) => judgement(run, call, now, { guardVersion, successor }));
  try {
    return { ...verdict, ...(guardVersion === 1 ? withRounding(derive) : derive()) };
  } catch (error) {
    return { ...verdict, ...denied(`the call could not be judged: ${messageOf(error)}`) };
  }
}

/** A call cannot wait for another run's write as for one of its own step, so it must pass however that comes out. */
function eitherWay(state: RunState, judgeOn: (run: RunState) => Judgement): Judgement {
  const found = judgeOn(state);
  const succeeded = found.result === 'denied' ? undefined : ifWritesSucceed(state);
  const other = succeeded && judgeOn(succeeded);
  if (!other || other.result === 'allowed' || other.result === found.result) return found;
  return { ...other, reason: `${other.reason} (counting a call that is still under way)` };
}

function judgement(
  state: RunState,
  call: Call,
  now: number,
  { guardVersion, successor }: Judging,
): Judgement {
  const { definition } = state.pinned;
  const tool = named(definition.tools, call.tool);
  const grant = tool && grantOf(definition, tool, state.undo !== undefined);
  if (tool === undefined || grant === undefined)
    return denied(`${call.tool} is not a tool of ${definition.name}`);
  const lenient = guardVersion === 1;
  const authority = forRun(state, standingAuthority(definition.autonomy, grant, tool), tool);
  const standing = lenient ? authority : forMemory(definition, authority, tool);
  if (standing.result === 'denied') return standing;
  if (!call.isFallback && !state.undo && !isInStage(state, tool.name))
    return denied(`${tool.name} is not a tool of this stage`);

  const runScope = scopeOf(state, call, now);
  let args: JsonObject;
  try {
    args = (lenient ? bindArgs : completeArgs)(state, call, runScope);
  } catch (error) {
    return denied(`a bound argument could not be filled in: ${messageOf(error)}`);
  }
  const bound = args === call.args ? {} : { args };
  const problem = lenient ? validateAgainst(tool.input, args) : problemWith(state, call, tool, args);
  if (problem !== undefined) return { ...denied(`the arguments are not valid: ${problem}`), ...bound };
  const precedents = lenient ? [] : precedentsFor(state, call, args);
  const settled = rejectedBefore(precedents, call) ?? repeatedByRetry(state, tool, args);
  if (settled) return { ...settled, ...bound };
  const twin = pendingTwin(state, call, args) ?? pendingElsewhere(state, call, args);
  if (twin) return { ...denied(`the same call is already pending, as ${twin.callId}`), ...bound };
  const lookup: JsonObject = {};
  const unmade = unmadeFor(state, call);
  for (const { name, policy } of grant.lookup) {
    const found = unmade.includes(name) ? undefined : call.lookups[name];
    if (found === undefined) continue;
    if (!found.ok)
      return { ...denied(`the lookup ${name} failed: ${found.error}`), ...heldBy(policy), ...bound };
    lookup[name] = found.result;
  }

  const scope = { ...runScope, args, lookup };
  const { findings, ...sources } = groundsOf(grant.grounded, { tool, args }, state);
  const matches = withGrounds(
    matchingRules(grant.rules, scope, unmade).slice(0, lenient ? 1 : undefined),
    findings,
  );
  const asks = [...matches, ...standingConfirmation(grant), ...doubtedBefore(precedents)];
  const judgeWith = (more: readonly Finding[]): Finding =>
    withConsent(state, call, args, standing, [...asks, ...more]);
  const own = judgeWith([]);
  const isDenied = own.result === 'denied' && own.needs === undefined;
  const later = successor ? overrule(successor, state, call, isDenied ? undefined : scope) : [];
  const finding = withSuccessor(own, later, judgeWith);
  return { ...withSpend(finding, grant, scope, unmade), ...bound, ...evidence(grant, scope), ...sources };
}

/** What a code tool's schema has made is its output, which need not fit the schema of its input. */
function problemWith({ pinned }: RunState, call: Call, tool: ToolSpec, args: JsonObject): string | undefined {
  return call.parsed ? undefined : checkArguments(tool.input, args, boundNames(pinned.definition, call));
}

function precedentsFor(state: RunState, call: Call, args: JsonObject): Precedent[] {
  return [...precedentsOf(state), ...doubtsAround(state)].filter(
    ({ tool, judged, proposed }) =>
      tool === call.tool && (judged === hashOf(args) || proposed === hashOf(call.args)),
  );
}

/** A run answers one message, so a rejection stands until the next. A person may still approve or ask for the call. */
function rejectedBefore(precedents: readonly Precedent[], { approval, editor }: Call): Finding | undefined {
  const rejection = precedents.findLast(({ fate }) => fate !== 'unknown');
  if (rejection === undefined || (approval ?? editor)) return undefined;
  if (rejection.fate === 'expired')
    return denied('a request to approve the same call has already expired unanswered');
  return denied(
    `a person has already rejected the same call.${rejection.note ? ` Their note: ${rejection.note}` : ''}`,
  );
}

/** A model that reads an error is likely to try again, though the first call may have acted. */
function doubtedBefore(precedents: readonly Precedent[]): Finding[] {
  return precedents.some(({ fate }) => fate === 'unknown')
    ? [{ result: 'review', reason: 'the same call was made before, and may have taken effect' }]
    : [];
}

/** A fork may propose again what its origin has already done. */
function forRun({ origin }: RunState, standing: Finding, { effect }: ToolSpec): Finding {
  if (!origin.reviewWrites || effect === 'read' || standing.result !== 'allowed') return standing;
  return { result: 'review', reason: 'writes need approval (a fork that is not live)' };
}

/** A stored version may share its notes without saying so, and then its authority was never chosen for that. */
function forMemory({ memory }: Definition, standing: Finding, { connection }: ToolSpec): Finding {
  const sharesUnasked = connection.kind === 'memory' && memory?.key === undefined && !memory?.shared;
  if (!sharesUnasked || standing.result !== 'allowed') return standing;
  return { result: 'review', reason: 'all runs share these notes (memory has no key)' };
}

/** Amounts are worked out for a review too, so that nobody is asked to approve a call that cannot be paid. */
export function withSpend(
  finding: Finding,
  grant: ToolGrant,
  scope: Scope,
  unmade: readonly string[],
): Judgement {
  if (finding.result === 'denied') return finding;
  const spend: Spend[] = [];
  for (const { budget, amount, key, policy } of grant.spend) {
    const needed = firstNeeded([amount, key ?? []].flat(), scope, unmade);
    if (needed !== undefined) return needing(needed);
    try {
      const entry = {
        budget,
        key: key === undefined ? '' : keyOf(key, scope),
        amount: amountOf(amount, scope),
      };
      const same = spend.find((it) => it.budget === budget && it.key === entry.key);
      if (same) same.amount = sumOf(same.amount, entry.amount);
      else spend.push(entry);
    } catch (error) {
      const why = `the spend from budget ${budget} is not valid: ${messageOf(error)}`;
      return { ...denied(why), rule: amount, ...heldBy(policy) };
    }
  }
  const unread = firstUnread(grant, unmade);
  if (unread !== undefined) return needing(unread);
  return finding.result === 'allowed' ? { ...finding, spend } : finding;
}

function amountOf(source: string, scope: Scope): string {
  const amount = evaluate(source, scope);
  if (typeof amount === 'number' && amount >= 0) return decimalOf(amount);
  if (isLongInteger(amount) && !amount.startsWith('-') && !isRounding()) return amount;
  throw new ExpressionError(`its amount must be a number that is not negative, but is ${describe(amount)}`);
}

function evidence({ rules, spend }: ToolGrant, scope: Scope): Pick<Verdict, 'saw'> {
  const sources = [
    ...rules.map(({ when }) => when),
    ...spend.flatMap(({ amount, key }) => [amount, key ?? []].flat()),
  ];
  const seen = sources.flatMap((source) => Object.entries(valuesSeen(source, scope)));
  return seen.length > 0 ? { saw: Object.fromEntries(seen) } : {};
}
