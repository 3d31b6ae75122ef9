// Whether a conversation meets what its case expects.
import { messageOf, shorten, type RunStatus } from '@belay/contracts';
import type { RunState } from '@belay/core';
import type { EvalCase } from '@belay/definitions';
import { holds, type Scope } from '@belay/policy';
import type { Cast } from './cast.ts';
import type { Line } from './transcript.ts';

export interface Finding {
  readonly expect: string;
  readonly passed: boolean;
  /** The judge's reason, or why an expression has no value. */
  readonly reason?: string;
  /** Set where a model gave the verdict, with that model's name. */
  readonly modelLabelled?: true;
  readonly model?: string;
}

export interface Ending {
  readonly status: RunStatus;
  readonly outcome: string | null;
  readonly scope: Scope;
  readonly lines: readonly Line[];
}

const REASON_LENGTH = 500;

function statusFinding({ status: wanted }: EvalCase, { status, outcome }: Ending): Finding[] {
  const accepted = wanted ? [wanted] : ['completed', 'handed_off'];
  if (accepted.some((it) => it === status)) return [];
  const reason = shorten(`it ended ${status}: ${outcome}`, REASON_LENGTH);
  return [{ expect: `the last turn ends ${accepted.join(' or ')}`, passed: false, reason }];
}

function expressionFinding(expect: string, scope: Scope): Finding {
  try {
    return { expect, passed: holds(expect, scope) };
  } catch (error) {
    return { expect, passed: false, reason: messageOf(error) };
  }
}

/** A judge costs money, and so is asked only while all else holds. */
export async function grade(evalCase: EvalCase, ending: Ending, cast: Cast): Promise<Finding[]> {
  const findings = [
    ...statusFinding(evalCase, ending),
    ...evalCase.expect
      .filter((it) => typeof it === 'string')
      .map((it) => expressionFinding(it, ending.scope)),
  ];
  for (const item of evalCase.expect) {
    if (typeof item === 'string' || findings.some(({ passed }) => !passed)) continue;
    const { pass, reason, model } = await cast.judge(item, ending.lines);
    findings.push({
      expect: item.judge,
      passed: pass,
      reason: shorten(reason, REASON_LENGTH),
      modelLabelled: true,
      model,
    });
  }
  return findings;
}

/** The same messages and context, had the agent called nothing and answered with no words. */
export function withNothingDone({ scope, lines }: Ending, last: RunState): Ending {
  const said = lines.filter(({ kind }) => kind === 'customer');
  const { runId: id, requester } = last.summary;
  const thread = { calls: [], messages: said.map(({ text }) => text), tainted: false };
  const idle = { ...scope, output: '', run: { id, requester, calls: [] }, thread };
  return { status: 'completed', outcome: '', scope: idle, lines: said };
}

export function describeFinding({ expect, reason, model }: Finding): string {
  const label = model === undefined ? '' : ` (model-labelled, by ${model})`;
  return `Expected${label}: ${expect}${reason ? ` — ${reason}` : ''}`;
}
