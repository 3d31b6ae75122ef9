import { named, type ModelCall } from '@belay/contracts';
import { offersOf, type RunState } from '@belay/core';
import { checkArguments } from './schema/fit.ts';

/** Marks a call that the guard need not see: one of a tool that does not exist, or with bad arguments. */
export function screenCall(state: RunState, call: ModelCall): ModelCall {
  const invalid = problemWith(state, call);
  return invalid === undefined ? call : { ...call, invalid };
}

function problemWith(state: RunState, { tool, args, invalid }: ModelCall): string | undefined {
  const offers = offersOf(state);
  const grant = named(state.pinned.definition.grants, tool);
  if (grant === undefined) {
    const names = offers.slice(0, MOST_TOOLS_NAMED).map(({ name }) => name);
    return `There is no tool named ${JSON.stringify(tool)}. The tools are: ${names.join(', ') || 'none'}.`;
  }
  const offer = named(offers, tool);
  // A tool that is listed but not offered goes on to the guard, so that the attempt is on record as denied.
  if (invalid !== undefined || offer === undefined) return invalid;
  const given = Object.fromEntries(Object.entries(args).filter(([name]) => !Object.hasOwn(grant.bind, name)));
  const problem = checkArguments(offer.input, given);
  return problem && `The arguments for ${tool} are not valid: ${problem}`;
}

const MOST_TOOLS_NAMED = 50;
