// A run's way through its workflow, and the checks on its answers.
import { asText, named, shorten, type BodyOf, type RunEventBody } from '@belay/contracts';
import { ANSWER_UNMET, answerText, isBlank } from './empty-reply.ts';
import { OUTPUT_UNMET } from './next-move.ts';
import { NO_FINDINGS, type ReviewState, type RunState, type WorkflowState } from './state.ts';

const DETAIL_LENGTH = 4000;

export function evolveWorkflow({ workflow, pinned }: RunState, event: RunEventBody): WorkflowState {
  switch (event.type) {
    case 'history_inherited': {
      const stages = pinned.definition.workflow ?? [];
      const place = stages.findIndex(({ name }) => name === event.stage);
      return { current: stages[place], stagesPassed: place + 1 };
    }
    case 'stage_started':
      return {
        current: named(pinned.definition.workflow ?? [], event.stage),
        stagesPassed: workflow.stagesPassed + 1,
      };
    case 'stage_skipped':
      return { ...workflow, stagesPassed: workflow.stagesPassed + 1 };
    default:
      return workflow;
  }
}

export function evolveReview(state: RunState, event: RunEventBody): ReviewState {
  const { review } = state;
  switch (event.type) {
    case 'history_inherited':
      return { ...review, reviewed: event.reviewed };
    case 'reasoning':
      return replied(state, event);
    case 'stage_started':
      return { ...review, answer: undefined, findings: NO_FINDINGS, reviewed: true };
    case 'stage_skipped':
      return stageSkipped(state);
    case 'verification':
      return verified(review, event);
    case 'correction_sent':
      return {
        ...review,
        answer: undefined,
        reviewed: true,
        unmet: [...new Set([...review.unmet, ...event.unmet])],
      };
    default:
      return review;
  }
}

function replied(state: RunState, { text, calls, output, outputProblem }: BodyOf<'reasoning'>): ReviewState {
  const answer = calls.length === 0 ? { text: answerText(state, text), output, outputProblem } : undefined;
  const met = [answer && OUTPUT_UNMET, !(answer && isBlank(answer.text)) && ANSWER_UNMET];
  const unmet = state.review.unmet.filter((name) => !met.includes(name));
  return { answer, findings: NO_FINDINGS, reviewed: false, unmet };
}

function verified(review: ReviewState, event: BodyOf<'verification'>): ReviewState {
  const { name, passed, error, result, shown = result } = event;
  const detail = passed ? '' : shorten(error ?? (shown === undefined ? '' : asText(shown)), DETAIL_LENGTH);
  const others = review.unmet.filter((it) => it !== name);
  return {
    ...review,
    findings: new Map(review.findings).set(name, { passed, detail }),
    unmet: passed ? others : [...others, name],
  };
}

/** A workflow of which no stage applies has nothing to ask the model, but must still pass its checks. */
function stageSkipped({ pinned: { definition }, workflow, review }: RunState): ReviewState {
  if (workflow.current !== undefined || workflow.stagesPassed + 1 < (definition.workflow?.length ?? 0))
    return review;
  const outputProblem = definition.output && 'no answer has been given yet';
  return { ...review, reviewed: false, answer: { text: 'No stage of the workflow applied.', outputProblem } };
}
