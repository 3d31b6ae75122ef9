// The choices of a run that rest on its definition's expressions and schemas, but are no verdict on a call.
import {
  boundedJson,
  describeIssues,
  messageOf,
  named,
  parseJson,
  type Definition,
  type Json,
  type JsonObject,
  type ModelConfig,
  type OutputReading,
} from '@belay/contracts';
import type { RunState } from '@belay/core';
import { holds } from './expression/evaluate.ts';
import type { Scope } from './expression/variables.ts';
import { validateAgainst } from './schema.ts';
import { scopeOf } from './scope.ts';

export function tryHolds(condition: string, scope: Scope): boolean | { error: string } {
  try {
    return holds(condition, scope);
  } catch (error) {
    return { error: messageOf(error) };
  }
}

/** The first route that matches, or else `use`; and in place of a model that has failed, the next fallback. */
export function chooseModel(state: RunState, now: number): { config: ModelConfig; reason: string } {
  const { definition } = state.pinned;
  const asked = state.origin.use;
  const { use, reason } =
    asked === undefined
      ? route(definition, scopeOf(state, undefined, now))
      : { use: asked, reason: 'chosen for this fork' };
  const chosen =
    [use, ...(definition.model.fallback ?? [])].find((name) => !state.model.givenUp.includes(name)) ?? use;
  const config = named(definition.models, chosen);
  if (config === undefined) throw new Error(`Definition ${definition.name} holds no model ${chosen}.`);
  return { config, reason: chosen === use ? reason : `fallback: ${state.model.givenUp.join(', ')} failed` };
}

/** A route that cannot be evaluated does not match, and the reason says so. */
function route({ name, model }: Definition, scope: Scope): { use: string; reason: string } {
  if (model.use === undefined) throw new Error(`Definition ${name} uses no model.`);
  let skipped = '';
  for (const { when, use } of model.routes ?? []) {
    const matches = tryHolds(when, scope);
    if (matches === true) return { use, reason: `route: ${when}${skipped}` };
    if (matches !== false) skipped ||= ` (an earlier route could not be evaluated: ${matches.error})`;
  }
  return { use: model.use, reason: `default${skipped}` };
}

/** A fence closes at the start or the end of a line, so one inside a JSON string does not. */
const FENCED = /```(?:[a-z]\w{0,15}\s)?([^]*?)(?:^[ \t]{0,8}```|```[ \t\r]{0,8}$)/gim;
/** The search from each fence may run to the end of the text. */
const MOST_FENCES = 32;
const NOT_JSON = 'it is not JSON';

/** Models wrap JSON in a code fence however they are asked, talk around it, and leave the quotes off a plain string. */
export function readOutput(schema: JsonObject | undefined, text: string): OutputReading {
  if (schema === undefined) return {};
  const whole = fitJson(
    schema,
    text
      .trim()
      .replace(/^```\w*\s/, '')
      .replace(/```$/, ''),
  );
  if (whole.output !== undefined) return whole;
  if (schema['type'] === 'string' && validateAgainst(schema, text) === undefined) return { output: text };
  if (text.split('```').length - 1 > MOST_FENCES) return whole;

  const fenced = [...text.matchAll(FENCED)]
    .map(([, inside = '']) => fitJson(schema, inside))
    .filter(({ outputProblem }) => outputProblem !== NOT_JSON);
  const fitting = fenced.filter(({ output }) => output !== undefined);
  if (new Set(fitting.map((it) => JSON.stringify(it))).size > 1)
    return { outputProblem: 'it holds more than one JSON value' };
  // One that fits may be an example or a draft, if another follows it.
  return fenced.at(-1) ?? whole;
}

function fitJson(schema: JsonObject, text: string): OutputReading {
  const parsed = readJson(text);
  if ('problem' in parsed) return { outputProblem: parsed.problem };
  const outputProblem = validateAgainst(schema, parsed.value);
  return outputProblem === undefined ? { output: parsed.value } : { outputProblem };
}

function readJson(text: string): { value: Json } | { problem: string } {
  try {
    const { data, error } = boundedJson.safeParse(parseJson(text));
    return error ? { problem: `it ${describeIssues(error)}` } : { value: data };
  } catch {
    return { problem: NOT_JSON };
  }
}
