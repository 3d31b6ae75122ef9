// A prompt is never stored. It is rebuilt from the stream, and the log keeps its hash.
import {
  hashOf,
  isJsonObject,
  sha256,
  type Definition,
  type JsonObject,
  type Message,
  type Prompt,
  type ToolGrant,
  type ToolOffer,
} from '@belay/contracts';
import { toolOf, type RunState } from './state.ts';

/** `earlier` is the conversation of the runs before this one in its thread. */
export function assemblePrompt(state: RunState, earlier: readonly Message[]): Prompt {
  const { definition } = state.pinned;
  return {
    definition: definition.name,
    system: definition.instructions,
    messages: [...earlier, ...state.messages],
    tools: offersOf(definition),
  };
}

export function promptHash({ system, tools, messages }: Prompt): string {
  return sha256([sha256(system), cachedHash(tools), ...messages.map(cachedHash)].join(''));
}

// Both caches only save work: they are keyed by values that never change, and die with them.
const hashes = new WeakMap<object, string>();
const offers = new WeakMap<Definition, readonly ToolOffer[]>();

function cachedHash(part: object): string {
  const hash = hashes.get(part) ?? hashOf(part);
  hashes.set(part, hash);
  return hash;
}

/** The tools as the model sees them: none that it could never use, and no bound argument. */
export function offersOf(definition: Definition): readonly ToolOffer[] {
  const known = offers.get(definition);
  if (known) return known;
  const made = definition.grants
    .filter((grant) => isUsable(definition, grant))
    .map(({ name, bind }) => {
      const { description, input } = toolOf(definition, name);
      return { name, description, input: without(input, Object.keys(bind)) };
    });
  offers.set(definition, made);
  return made;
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
