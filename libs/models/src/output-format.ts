// Asks a server to hold its reply to an agent's `output` schema.
import { mapSubschemas, withNumericBounds, type JsonObject, type ModelConfig } from '@belay/contracts';
import { listIn, objectIn, pick, withItems } from './portable-schema.ts';
import type { Problem } from './problem.ts';

/** Beside these, refusing a field that an object does not list could refuse every answer, or some that are wanted. */
const COMBINING = [
  'allOf',
  'not',
  'if',
  'dependentSchemas',
  'dependencies',
  'patternProperties',
  'minProperties',
];
const BRANCHING = ['anyOf', 'oneOf', '$ref'];
/** Anthropic refuses a schema with one of these. */
const BOUND = /^((exclusiveM|m)(in|ax)imum|multipleOf|(min|max)(Length|Items)|uniqueItems)$/;
const NAMES_FORMAT = /schema|grammar|response_format|output_config/i;

/** Undefined where `params` sets a format of its own. */
export function withOutput(config: ModelConfig, output: JsonObject | undefined): ModelConfig | undefined {
  const added = output && formatParams(config, withItems(withNumericBounds(output)));
  return added && { ...config, params: { ...config.params, ...added } };
}

function formatParams({ api, params }: ModelConfig, written: JsonObject): JsonObject | undefined {
  const closable = everyPart(written, canClose);
  const schema = closable ? closed(written) : written;
  // OpenAI takes any other schema only as a hint. Ollama, llama.cpp and vLLM enforce it all the same.
  const named = { name: 'output', schema, strict: closable && everyPart(written, requiresAll) };
  const within = (field: string, format: JsonObject): JsonObject | undefined =>
    'format' in objectIn(params[field]) ? undefined : { [field]: { ...objectIn(params[field]), format } };
  switch (api) {
    case 'chat':
      return 'response_format' in params
        ? undefined
        : { response_format: { type: 'json_schema', json_schema: named } };
    case 'responses':
      return within('text', { type: 'json_schema', ...named });
    case 'anthropic':
      return within('output_config', { type: 'json_schema', schema: withoutBounds(schema) });
  }
}

/** Servers word it in too many ways to tell, and asking again costs nothing. Some answer 500. */
export function mayRefuseOutput({ kind, status, detail = '' }: Problem): boolean {
  return kind !== 'overflow' && (status === 400 || status === 422 || NAMES_FORMAT.test(detail));
}

function everyPart(schema: JsonObject, holds: (part: JsonObject) => boolean): boolean {
  let all = holds(schema);
  mapSubschemas(schema, (inner) => {
    all &&= everyPart(inner, holds);
    return inner;
  });
  return all;
}

function canClose(schema: JsonObject): boolean {
  const has = (keyword: string): boolean => keyword in schema;
  if (COMBINING.some(has)) return false;
  if (!has('properties')) return ![schema.type].flat().includes('object');
  const names = Object.keys(objectIn(schema.properties));
  const listsRequired = listIn(schema.required).every((name) => names.some((it) => it === name));
  return listsRequired && names.length > 0 && !schema.additionalProperties && !BRANCHING.some(has);
}

function requiresAll({ properties, required }: JsonObject): boolean {
  return Object.keys(objectIn(properties)).every((name) => listIn(required).includes(name));
}

/** OpenAI and Anthropic enforce a schema only if its objects take no other fields. */
function closed(schema: JsonObject): JsonObject {
  return { ...mapSubschemas(schema, closed), ...('properties' in schema && { additionalProperties: false }) };
}

function withoutBounds(schema: JsonObject): JsonObject {
  return pick(mapSubschemas(schema, withoutBounds), (keyword) => !BOUND.test(keyword));
}
