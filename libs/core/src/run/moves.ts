// The moves between steps that need no worker.
import { asData, asText, type Check, type Stage } from '@belay/contracts';
import { about, iso, type Draft } from './draft.ts';
import { ANSWER_UNMET } from './empty-reply.ts';
import { bill, end } from './ending.ts';
import { answerClient } from './external.ts';
import { limitBeforeStep } from './limits.ts';
import { nextMove, OUTPUT_UNMET, type Move } from './next-move.ts';
import { settleTime, unsettledCalls } from './settling.ts';
import { toolOf, turnIsOver, type Call } from './state.ts';

/** The loop is bounded, because each move uses up a stage, a step's review or a call's wait. */
export function makeMoves(draft: Draft): void {
  bill(draft);
  while (!turnIsOver(draft.state)) {
    const before = draft.events.length;
    make(draft, nextMove(draft.state));
    if (draft.events.length === before) return;
  }
}

function make(draft: Draft, move: Move): void {
  switch (move.is) {
    case 'finish_loading':
      return finishLoading(draft);
    case 'hand_off':
      return handOff(draft, move.call);
    case 'answer_client':
      return answerClient(draft, move.call);
    case 'correct':
      return correct(draft, move.failed);
    case 'correct_output':
      return draft.emit({
        type: 'correction_sent',
        unmet: [OUTPUT_UNMET],
        text: `[Your answer does not fit the output schema: ${move.problem}. Answer again with the JSON alone.]`,
      });
    case 'correct_silence':
      return correctSilence(draft);
    case 'choose_stage':
      if (move.stage.when === undefined) startStage(draft, move.stage);
      return;
    case 'complete': {
      const { text = '', output = null } = draft.state.review.answer ?? {};
      return end(draft, { status: 'completed', outcome: text, output, unmet: [], fault: null });
    }
    case 'settle':
      return delayChecks(draft);
    case 'verify':
    case 'undo':
      return;
    case 'read':
    case 'plan':
      return draft.state.undo ? undefined : beforeStep(draft);
  }
}

export function startStage(draft: Draft, { name, skill }: Stage): void {
  draft.emit({ type: 'stage_started', stage: name, skill: skill?.name ?? null });
}

function finishLoading(draft: Draft): void {
  const names = (draft.definition.context ?? []).map(({ name }) => name);
  const missing = names.filter((name) => draft.state.context.sources[name]?.ok === false);
  const sources = names.filter((name) => !missing.includes(name));
  draft.emit({ type: 'context_loaded', sources, ...(missing.length > 0 && { missing }) });
}

function delayChecks(draft: Draft): void {
  for (const { call, at } of unsettledCalls(draft.state)) {
    if (settleTime(draft.state, call) === Infinity)
      draft.emit({ type: 'tool_settling', ...about(call), until: iso(at) });
  }
}

function handOff(draft: Draft, { tool, phase }: Call): void {
  const said = draft.state.messages.findLast(({ role }) => role === 'assistant')?.text;
  // A parent's model, or the next turn's, reads the outcome.
  const selects = toolOf(draft.definition, tool).select !== undefined;
  const result = phase.is !== 'answered' ? null : selects ? phase.message.text : phase.result;
  const outcome = said || `Handed off through ${tool}: ${asText(result)}`;
  end(draft, { status: 'handed_off', outcome, unmet: [...draft.state.review.unmet], fault: null });
}

function correct(draft: Draft, failed: readonly Check[]): void {
  const unmet = failed.map(({ name }) => name);
  const fatal = failed.find(({ onFail }) => onFail === 'stop');
  if (fatal) {
    return end(draft, {
      status: 'stopped',
      outcome: `The check "${fatal.name}" failed.`,
      unmet,
      fault: 'agent',
    });
  }
  const reports = failed.map(({ name, expect }) => {
    const detail = draft.state.review.findings.get(name)?.detail;
    return `The check "${name}" failed. It expects: ${expect}${detail ? `\n${asData('check', name, detail)}` : ''}`;
  });
  const text = `[The task is not done until these checks pass.]\n\n${reports.join('\n\n')}`;
  draft.emit({ type: 'correction_sent', unmet, text });
}

function correctSilence(draft: Draft): void {
  const { unmet } = draft.state.review;
  if (unmet.includes(ANSWER_UNMET)) {
    const outcome = 'The model gave an empty reply, and another when it was asked again.';
    return end(draft, { status: 'failed', outcome, unmet: [...unmet], fault: 'model' });
  }
  const text = '[Your reply was empty. Go on with the task, or give your final answer.]';
  draft.emit({ type: 'correction_sent', unmet: [ANSWER_UNMET], text });
}

function beforeStep(draft: Draft): void {
  const reached = limitBeforeStep(draft.state);
  if (reached) return end(draft, reached);
  const { step, limits } = draft.state;
  const { repeats, warnedAtStep } = draft.state.counts;
  if (repeats >= 2 && repeats === limits.maxRepeats - 1 && warnedAtStep < step) {
    draft.emit({
      type: 'repeat_warned',
      text:
        `[Warning: you have repeated the same calls, with the same results, ${repeats} times in a row. ` +
        'Do something else or give your final answer. One more repeat stops the run.]',
    });
  }
}
