// How much of its conversation a run must read. Most read none.
import { named, type Definition, type ToolGrant } from '@belay/contracts';
import { hasChildren } from '../run/children.ts';
import { expressionsOf } from '../run/may-read.ts';
import { precedentsOf } from '../run/precedents.ts';
import type { RunState } from '../run/state.ts';
import { contributionOf } from './contribution.ts';

/** `doubts` reads the family, and the earlier turns only for a retry, or if one may have left a write in doubt. */
export type Reach = 'none' | 'doubts' | 'whole';

const readers = new WeakMap<ToolGrant, boolean>();

/** Errs toward yes. */
function mentionsThread(expressions: readonly string[]): boolean {
  return expressions.some((source) => /(?<![\w)\]]\.)\bthread\b/.test(source));
}

/** For expressions that are no part of a verdict. */
export function reachFor(expressions: readonly string[]): Reach {
  return mentionsThread(expressions) ? 'whole' : 'none';
}

/** Whether a verdict under this grant rests on the whole conversation. */
export function readsConversation(grant: ToolGrant | undefined): boolean {
  if (grant === undefined) return false;
  if (grant.grounded) return true;
  const reads = readers.get(grant) ?? mentionsThread([...expressionsOf(grant), ...templatesOf(grant)]);
  readers.set(grant, reads);
  return reads;
}

function templatesOf({ rules }: ToolGrant): string[] {
  return rules.flatMap(({ reason }) => reason.match(/\{\{.*?\}\}/gs) ?? []);
}

/** For verdicts on calls of these tools. `latest` is a later version, whose rules bind the run too. */
export function reachOf(state: RunState, tools: readonly string[], latest?: Definition): Reach {
  const { definition } = state.pinned;
  const reads = (tool: string): boolean =>
    readsConversation(named(definition.grants, tool)) || readsConversation(named(latest?.grants ?? [], tool));
  if (tools.some(reads)) return 'whole';
  const writes = tools.some((tool) => named(definition.tools, tool)?.effect !== 'read');
  const mayRepeat = state.earlierDoubt || state.summary.retryOf || state.origin.parent || hasChildren(state);
  return writes && mayRepeat ? 'doubts' : 'none';
}

/** Whether the turns after this one must look for writes in doubt. A turn that 0.1.0 began does not say what came before. */
export function leavesDoubt(turn: RunState): boolean {
  const { isFinal, doubts, earlierDoubt } = contributionOf(turn);
  return (
    earlierDoubt ||
    (turn.after !== null && !turn.wholeThread) ||
    !isFinal ||
    [...doubts, ...precedentsOf(turn)].some(({ fate }) => fate === 'unknown')
  );
}
