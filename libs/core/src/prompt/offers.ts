import {
  isJsonObject,
  withNumericBounds,
  type Definition,
  type JsonObject,
  type Stage,
  type ToolGrant,
  type ToolOffer,
} from '@belay/contracts';
import { toolOf, type RunState } from '../run/state.ts';

// A cache. Its keys are immutable, and each entry is collected with its key.
const offers = new WeakMap<Definition | Stage, readonly ToolOffer[]>();

/** The tools as the model sees them: none that it could not use, and no bound argument. */
export function offersOf(state: RunState): readonly ToolOffer[] {
  const { definition } = state.pinned;
  const known = offers.get(state.workflow.current ?? definition);
  if (known) return known;
  const made = definition.grants
    .filter((grant) => isUsable(definition, grant) && isInStage(state, grant.name))
    .map(({ name, bind }) => {
      const { description, input } = toolOf(definition, name);
      return { name, description, input: without(input, Object.keys(bind)) };
    });
  offers.set(state.workflow.current ?? definition, made);
  return made;
}

const written = new WeakMap<readonly ToolOffer[], readonly ToolOffer[]>();

/** The offers as they are sent. Calls are still checked against the exact bounds of `offersOf`. */
export function writtenOffersOf(state: RunState): readonly ToolOffer[] {
  const exact = offersOf(state);
  const made =
    written.get(exact) ?? exact.map((offer) => ({ ...offer, input: withNumericBounds(offer.input) }));
  written.set(exact, made);
  return made;
}

/** The most tools that one prompt of the definition can offer. */
export function mostOffers(definition: Definition): number {
  const usable = definition.grants.filter((grant) => isUsable(definition, grant));
  const inStage = ({ tools }: Stage): number =>
    usable.filter(({ name }) => tools?.includes(name) ?? true).length;
  return Math.max(...(definition.workflow?.map(inStage) ?? [usable.length]));
}

/** Whether the current stage allows the tool. Between the stages of a workflow, no tool is allowed. */
export function isInStage({ pinned, workflow: { current } }: RunState, tool: string): boolean {
  if (current === undefined) return pinned.definition.workflow === undefined;
  return current.tools?.includes(tool) ?? true;
}

function isUsable(definition: Definition, { name, authority }: ToolGrant): boolean {
  return (
    authority !== 'forbidden' &&
    (definition.autonomy !== 'observe' || toolOf(definition, name).effect === 'read')
  );
}

function without(schema: JsonObject, hidden: readonly string[]): JsonObject {
  if (hidden.length === 0) return schema;
  const { properties, required } = schema;
  return {
    ...schema,
    ...(isJsonObject(properties) && {
      properties: Object.fromEntries(Object.entries(properties).filter(([name]) => !hidden.includes(name))),
    }),
    ...(Array.isArray(required) && {
      required: required.filter((name) => !hidden.some((it) => it === name)),
    }),
  };
}
