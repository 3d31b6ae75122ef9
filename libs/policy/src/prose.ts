// Templates in text that is written for a model or a person: instructions, and the reasons of rules.
import { asText } from '@belay/contracts';
import { contextOf, hasTemplates, type RunState } from '@belay/core';
import { ExpressionError } from './expression/expression-error.ts';
import { localTime } from './expression/local-time.ts';
import { render } from './expression/template.ts';
import type { Scope } from './expression/variables.ts';
import { withRounding } from './rounding.ts';

const TEMPLATE = /\{\{(.*?)\}\}/gs;

export function templatesIn(text: string): string[] {
  return [...text.matchAll(TEMPLATE)].map(([, source = '']) => source);
}

/** Prose may hold braces of its own, so whatever cannot be evaluated stays as written. */
export function fillProse(text: string, scope: Scope): string {
  return text.replace(TEMPLATE, (template) => {
    try {
      return asText(render(template, scope));
    } catch (error) {
      if (error instanceof ExpressionError) return template;
      throw error;
    }
  });
}

/**
 * The run with its instructions filled in, to assemble a prompt from. They see the time at which it started and
 * none of its calls, so that the prompt's start stays cached and a replay gives the same text.
 */
export function withInstructions(state: RunState): RunState {
  const { pinned, workflow, summary } = state;
  const { current } = workflow;
  const { definition } = pinned;
  if (!hasTemplates(state)) return state;
  const scope = {
    input: state.input,
    context: contextOf(state),
    run: { id: summary.runId, requester: summary.requester, calls: [] },
    now: localTime(Date.parse(summary.startedAt), definition.timezone),
  };
  const filled = <Owner extends { instructions: string }>(owner: Owner): Owner => ({
    ...owner,
    instructions: fillProse(owner.instructions, scope),
  });
  return {
    ...state,
    pinned: { ...pinned, definition: filled(definition) },
    workflow: { ...workflow, current: current && filled(current) },
  };
}

/** As 0.1.0 filled them in, for a replay of its prompts. */
export function withRoundedInstructions(state: RunState): RunState {
  return withRounding(() => withInstructions(state));
}
