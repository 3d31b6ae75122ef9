import type { JsonObject } from '@belay/contracts';
import { checkSchema } from '@belay/policy';
import type { Site } from '../report.ts';
import { isIndirect } from './arguments.ts';

export function checkJsonSchema(schema: JsonObject | null | undefined, site: Site): void {
  if (!schema || site.flawed) return;
  const problem = checkSchema(schema);
  if (problem !== undefined) site.error(`This is not a usable JSON Schema: ${problem}`);
}

export function checkInputSchema(input: JsonObject | null | undefined, site: Site): void {
  checkJsonSchema(input, site);
  if (!input || site.flawed) return;
  // Fields listed without `properties` make a valid schema, which accepts anything.
  const describesObject =
    input.type === undefined
      ? Object.keys(input).length === 0 || 'properties' in input || isIndirect(input)
      : input.type === 'object';
  if (describesObject) return;
  site.error(
    'The input must describe an object.',
    'Write "type: object", and list its fields under "properties".',
  );
}
