// What a run needs next when it has no open call. `decide` makes the moves that need nobody; `due` asks for the rest.
import { named, type Check, type ContextSource, type Stage } from '@belay/contracts';
import { isBlank } from './empty-reply.ts';
import { unsettledCalls } from './settling.ts';
import type { Call, RunState } from './state.ts';

/** The name under which `unmet` lists an answer that does not fit the `output` schema. */
export const OUTPUT_UNMET = 'output';

export type ToolSource = Extract<ContextSource, { kind: 'tool' }>;

export type Move =
  | { readonly is: 'read'; readonly sources: readonly ToolSource[]; readonly memory: boolean }
  | { readonly is: 'finish_loading' }
  | { readonly is: 'hand_off'; readonly call: Call }
  | { readonly is: 'settle' }
  | { readonly is: 'verify'; readonly checks: readonly Check[] }
  | { readonly is: 'correct'; readonly failed: readonly Check[] }
  | { readonly is: 'correct_output'; readonly problem: string }
  | { readonly is: 'correct_silence' }
  | { readonly is: 'choose_stage'; readonly stage: Stage }
  | { readonly is: 'complete' }
  | { readonly is: 'answer_client'; readonly call: Call }
  | { readonly is: 'undo' }
  | { readonly is: 'plan' };

export function nextMove(state: RunState): Move {
  const { definition } = state.pinned;
  const call = definition.driver === 'mcp_external' && !state.undo ? state.calls[0] : undefined;
  if (call && (state.stage === 'looping' || call.phase.is === 'answered'))
    return { is: 'answer_client', call };
  if (state.stage === 'loading') {
    const sources = toolSources(state).filter(({ name }) => !Object.hasOwn(state.context.sources, name));
    const memory = definition.memory !== undefined && state.context.notes === undefined && !state.undo;
    return sources.length > 0 || memory ? { is: 'read', sources, memory } : { is: 'finish_loading' };
  }
  if (state.undo) return refresh(state) ?? { is: 'undo' };
  const afterStep = state.review.reviewed
    ? undefined
    : state.review.answer
      ? afterAnswer(state)
      : afterCalls(state);
  const firstStage = state.workflow.current === undefined ? nextStage(state) : undefined;
  return afterStep ?? firstStage ?? refresh(state) ?? { is: 'plan' };
}

export function checksMustWait(state: RunState): boolean {
  return state.review.answer !== undefined && nextMove(state).is === 'settle';
}

/** The checks in force: the stage's, then the definition's. */
export function checksOf({ workflow: { current }, pinned }: RunState): Check[] {
  return [...(current?.verify ?? []), ...(pinned.definition.verify ?? [])];
}

function afterCalls(state: RunState): Move | undefined {
  const call = state.calls.find(
    ({ tool, phase, background }) =>
      !background &&
      phase.is === 'answered' &&
      phase.status === 'ok' &&
      named(state.pinned.definition.grants, tool)?.ends === 'handoff',
  );
  if (call) return { is: 'hand_off', call };
  return checking(
    state,
    checksOf(state).filter(({ at }) => at === 'step'),
  );
}

/** Every check runs here, after the last write, whatever its `at`. */
function afterAnswer(state: RunState): Move {
  if (isBlank(state.review.answer?.text ?? '')) return { is: 'correct_silence' };
  const problem = state.review.answer?.outputProblem;
  const next = nextStage(state);
  // Only the last stage's answer must fit `output`. Checks come after that, since they may read its fields.
  if (next === undefined && problem !== undefined) return { is: 'correct_output', problem };
  const move =
    checking(state, state.workflow.current?.verify ?? []) ??
    next ??
    checking(state, state.pinned.definition.verify ?? []);
  // What a check reads proves nothing while one of the run's requests may still land.
  const reads = move?.is === 'verify' && move.checks.some(({ read }) => read);
  return reads && unsettledCalls(state).length > 0 ? { is: 'settle' } : (move ?? { is: 'complete' });
}

function checking({ review: { findings } }: RunState, checks: readonly Check[]): Move | undefined {
  const unmade = checks.filter(({ name }) => !findings.has(name));
  if (unmade.length > 0) return { is: 'verify', checks: unmade };
  const failed = checks.filter(({ name }) => !findings.get(name)?.passed);
  return failed.length > 0 ? { is: 'correct', failed } : undefined;
}

function nextStage({ pinned, workflow }: RunState): Move | undefined {
  const { stagesPassed } = workflow;
  const stage = pinned.definition.workflow?.[stagesPassed];
  return stage && { is: 'choose_stage', stage };
}

function refresh(state: RunState): Move | undefined {
  const stale = toolSources(state).filter(
    (it) => it.refresh === 'step' && state.context.sources[it.name]?.step !== state.step,
  );
  return stale.length > 0 ? { is: 'read', sources: stale, memory: false } : undefined;
}

function toolSources({ pinned }: RunState): ToolSource[] {
  return (pinned.definition.context ?? []).filter((source) => source.kind === 'tool');
}
