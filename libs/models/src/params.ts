import { isLongInteger, OWN_PARAMS, type JsonObject, type ModelConfig, type Prompt } from '@belay/contracts';

/** OpenAI refuses these in a request without tools. */
const TOOL_FIELDS = new Set(['tool_choice', 'parallel_tool_calls']);

/** Those of a model's `params` that go into a request. */
export function passedParams(api: ModelConfig['api'], params: JsonObject, { tools }: Prompt): JsonObject {
  // Servers take a seed only as a number, and the nearest double serves as well.
  const sent = isLongInteger(params.seed) ? { ...params, seed: Number(params.seed) } : params;
  return Object.fromEntries(
    Object.entries(sent).filter(
      ([field]) => !OWN_PARAMS[api].includes(field) && (tools.length > 0 || !TOOL_FIELDS.has(field)),
    ),
  );
}
