import {
  hashOf,
  isLongInteger,
  messageOf,
  named,
  shorten,
  type JsonObject,
  type Spend,
  type ToolGrant,
  type ToolSpec,
  type Verdict,
} from '@belay/contracts';
import { decimalOf, isInStage, sumOf, type Call, type RunState } from '@belay/core';
import { evaluate, holds } from './expression/evaluate.ts';
import { ExpressionError } from './expression/expression-error.ts';
import { valuesSeen } from './expression/values-seen.ts';
import type { Scope } from './expression/variables.ts';
import { isRounding } from './rounding.ts';
import { validateAgainst } from './schema.ts';
import { fillProse } from './prose.ts';
import { bindArgs, scopeOf } from './scope.ts';
import { describe, keyOf } from './key.ts';

/** How much a reason may grow by its templates. It must fit an event, whatever the arguments are. */
const FILLED_LENGTH = 1000;

type Finding = Pick<Verdict, 'result' | 'reason' | 'rule'>;
type Judgement = Finding & Partial<Pick<Verdict, 'args' | 'saw' | 'spend'>>;

/**
 * Judges the calls that wait for the guard, in order: each sees what became of those before it. It stops once
 * the verdicts would add `enoughBytes` to the log.
 */
export function judgeStep(state: RunState, now: number, enoughBytes = Infinity): Verdict[] {
  const verdicts: Verdict[] = [];
  let seen = state;
  let bytes = 0;
  for (const call of state.calls.filter(({ phase }) => phase.is === 'checking')) {
    const verdict = judge(seen, call, now);
    verdicts.push({ ...verdict, judgedOn: state.lastSeq });
    // A request for approval holds the arguments.
    bytes += Buffer.byteLength(JSON.stringify([verdict, verdict.args ?? call.args]));
    if (bytes >= enoughBytes) break;
    seen = { ...seen, calls: seen.calls.map((it) => (it === call ? asJudged(call, verdict) : it)) };
  }
  return verdicts;
}

function asJudged(call: Call, { args = call.args, result }: Verdict): Call {
  if (result !== 'denied') return { ...call, judgedArgs: args };
  const message = { role: 'tool', callId: call.callId, tool: call.tool, ok: false, text: '' } as const;
  return { ...call, judgedArgs: args, phase: { is: 'answered', status: 'denied', result: null, message } };
}

/** Never throws: whatever goes wrong while judging denies the call. */
export function judge(state: RunState, call: Call, now: number): Verdict {
  const verdict = { callId: call.callId, round: call.round, judgedAt: now, spend: [] };
  try {
    return { ...verdict, ...judgement(state, call, now) };
  } catch (error) {
    return { ...verdict, ...denied(`the call could not be judged: ${messageOf(error)}`) };
  }
}

function judgement(state: RunState, call: Call, now: number): Judgement {
  const { definition } = state.pinned;
  const tool = named(definition.tools, call.tool);
  const grant = named(definition.grants, call.tool) ?? defaultGrant(tool);
  if (tool === undefined || grant === undefined)
    return denied(`${call.tool} is not a tool of ${definition.name}`);
  const standing = standingAuthority(definition.autonomy, grant, tool);
  if (standing.result === 'denied') return standing;
  if (!call.isFallback && !isInStage(state, tool.name))
    return denied(`${tool.name} is not a tool of this stage`);

  const runScope = scopeOf(state, call, now);
  let args: JsonObject;
  try {
    args = bindArgs(state, call, runScope);
  } catch (error) {
    return denied(`a bound argument could not be filled in: ${messageOf(error)}`);
  }
  const bound = args === call.args ? {} : { args };
  const problem = validateAgainst(tool.input, args);
  if (problem !== undefined) return { ...denied(`the arguments are not valid: ${problem}`), ...bound };
  const lookup: JsonObject = {};
  for (const { name } of grant.lookup) {
    const found = call.lookups[name];
    if (!found?.ok)
      return { ...denied(`the lookup ${name} failed: ${found?.error ?? 'it was not made'}`), ...bound };
    lookup[name] = found.result;
  }

  const scope = { ...runScope, args, lookup };
  const finding = satisfied(strictest(forRun(state, standing, tool), grant, scope), call, args);
  return { ...withSpend(finding, grant, scope), ...bound, ...evidence(grant, scope) };
}

/** A read tool may serve as a fallback without being listed. The planner lets no model call it by name. */
function defaultGrant(tool: ToolSpec | undefined): ToolGrant | undefined {
  if (tool?.effect !== 'read') return undefined;
  return { name: tool.name, authority: 'auto', bind: {}, lookup: [], rules: [], spend: [] };
}

function denied(reason: string): Finding {
  return { result: 'denied', reason };
}

/** What holds for a tool before any rule is read. */
export function standingAuthority(
  autonomy: string,
  { authority }: ToolGrant,
  { name, effect }: ToolSpec,
): Finding {
  if (authority === 'forbidden') return denied(`${name} is forbidden (authority: forbidden)`);
  if (autonomy === 'observe' && effect !== 'read')
    return denied('this agent may only read (autonomy: observe)');
  if (authority === 'review')
    return { result: 'review', reason: `${name} needs approval (authority: review)` };
  if (autonomy === 'propose' && effect !== 'read') {
    return { result: 'review', reason: 'writes need approval (autonomy: propose)' };
  }
  return { result: 'allowed', reason: 'within standing authority (authority: auto)' };
}

/** A fork may propose again what its origin has already done. */
function forRun({ origin }: RunState, standing: Finding, { effect }: ToolSpec): Finding {
  if (!origin.reviewWrites || effect === 'read' || standing.result !== 'allowed') return standing;
  return { result: 'review', reason: 'writes need approval (a fork that is not live)' };
}

/** Rules only tighten. Of two that ask for review, the first gives the reason. */
function strictest(standing: Finding, { rules }: ToolGrant, scope: Scope): Finding {
  let review: Finding | undefined;
  for (const { when, outcome, reason: written } of rules) {
    try {
      if (!holds(when, scope)) continue;
    } catch (error) {
      return { ...denied(`a rule could not be evaluated: ${messageOf(error)}`), rule: when };
    }
    const reason = shorten(fillProse(written, scope), written.length + FILLED_LENGTH);
    if (outcome === 'forbidden') return { ...denied(reason), rule: when };
    review ??= { result: 'review', reason, rule: when };
  }
  return review ?? standing;
}

/** An approval satisfies `review` and nothing else, and only for the very arguments that were approved. */
function satisfied(finding: Finding, { approval }: Call, args: JsonObject): Finding {
  if (finding.result !== 'review' || approval === undefined || hashOf(approval.args) !== hashOf(args))
    return finding;
  return { ...finding, result: 'allowed', reason: `approved by ${approval.by} (${finding.reason})` };
}

/** Amounts are worked out for a review too, so that nobody is asked to approve a call that cannot be paid. */
function withSpend(finding: Finding, grant: ToolGrant, scope: Scope): Judgement {
  if (finding.result === 'denied') return finding;
  const spend: Spend[] = [];
  for (const { budget, amount, key } of grant.spend) {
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
      return { ...denied(`the spend from budget ${budget} is not valid: ${messageOf(error)}`), rule: amount };
    }
  }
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
