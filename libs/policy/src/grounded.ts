// Judges a call by where its arguments came from.
import {
  LIMITS,
  shorten,
  sourceName,
  type Definition,
  type Grounding,
  type JsonObject,
  type SourcedValue,
  type ToolSpec,
  type Verdict,
} from '@belay/contracts';
import { foundAt, keysOf, sourcesOf, type RunState } from '@belay/core';
import { heldBy, type Finding } from './finding.ts';
import { fieldsIn } from './mend.ts';

const MOST_NAMED = 3;
const TEXT_LENGTH = 200;

interface Grounds extends Pick<Verdict, 'sources'> {
  /** One for each grounding that is not met, those that deny first. */
  readonly findings: readonly Finding[];
}

export function groundsOf(
  groundings: readonly Grounding[] | undefined,
  { tool, args }: { tool: ToolSpec; args: JsonObject },
  state: RunState,
  definition: Definition = state.pinned.definition,
): Grounds {
  if (!groundings?.length) return { findings: [] };
  const sources = sourcesOf(state, definition);
  // The schema's own field names are not the model's choice, as the keys of a map are.
  const fields = fieldsIn(tool.input);
  const judged = groundings.map((grounding) => ({
    grounding,
    values: [...foundAt(args, keysOf(grounding.arg))]
      .filter(({ value, isKey }) => !(isKey && fields.has(String(value))))
      .map(({ place, value }) => ({
        arg: shorten(place.join('.'), TEXT_LENGTH),
        value: typeof value === 'string' ? shorten(value, TEXT_LENGTH) : value,
        source: sources.find(value, grounding.from),
      })),
  }));
  const findings = judged
    .flatMap(({ grounding, values }) => findingOn(grounding, values) ?? [])
    .toSorted((a, b) => Number(b.result === 'denied') - Number(a.result === 'denied'));
  const recorded = toRecord(judged.flatMap(({ values }) => values));
  return { findings, ...(recorded.length > 0 && { sources: recorded }) };
}

/** A real denial comes first, then a lookup that a rule still needs, and then all that ask for review. */
export function withGrounds(matches: Finding[], findings: readonly Finding[]): Finding[] {
  const [rule, ground] = [matches[0], findings[0]];
  if (rule?.result === 'denied' && rule.needs === undefined) return matches;
  return ground?.result === 'denied' ? [ground] : [...matches, ...findings];
}

function findingOn(
  { from, otherwise, policy }: Grounding,
  values: readonly SourcedValue[],
): Finding | undefined {
  const lacking = values.filter(({ source }) => source === null);
  if (lacking.length === 0) return undefined;
  const named = lacking.slice(0, MOST_NAMED).map(({ arg, value }) => `${arg} ${JSON.stringify(value)}`);
  const more = lacking.length > MOST_NAMED ? ` and ${lacking.length - MOST_NAMED} more` : '';
  const wanted = from.map((it) => (sourceName(it) === 'user' ? 'the user' : sourceName(it))).join(' or ');
  return {
    result: otherwise === 'forbidden' ? 'denied' : 'review',
    reason: `${named.join(', ')}${more} did not come from ${wanted}`,
    ...heldBy(policy),
  };
}

/** Each value once, with no source if any grounding found none. Those are the last to be left out. */
function toRecord(values: readonly SourcedValue[]): SourcedValue[] {
  const once = new Map<string, SourcedValue>();
  for (const it of values) {
    const key = JSON.stringify([it.arg, it.value]);
    if (!once.has(key) || it.source === null) once.set(key, it);
  }
  const all = [...once.values()];
  if (all.length <= LIMITS.sources) return all;
  return all
    .toSorted((a, b) => Number(b.source === null) - Number(a.source === null))
    .slice(0, LIMITS.sources);
}
