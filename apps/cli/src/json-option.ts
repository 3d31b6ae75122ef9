import { readFileSync } from 'node:fs';
import { isJsonObject, messageOf, parseJson, UserError, type JsonObject } from '@belay/contracts';
import { decodeFile } from './decode-file.ts';

/** The object that an option such as `--input` gives, as JSON or as `@file`. */
export async function readJsonOption(
  name: string,
  given: string | undefined,
): Promise<JsonObject | undefined> {
  if (given === undefined) return undefined;
  return parseJsonObject(name, given.startsWith('@') ? await readFile(name, given.slice(1)) : given);
}

export function parseJsonObject(name: string, text: string): JsonObject {
  let value: unknown;
  try {
    value = parseJson(text);
  } catch (error) {
    throw new UserError(`${name} is not valid JSON: ${messageOf(error).replace(/\s+/g, ' ')}.`);
  }
  if (isJsonObject(value)) return value;
  throw new UserError(`${name} must be a JSON object, such as {"name": "value"}.`);
}

async function readFile(name: string, path: string): Promise<string> {
  try {
    return await decodeFile(readFileSync(path));
  } catch (error) {
    throw new UserError(`${name} names the file ${path}, which could not be read: ${messageOf(error)}`);
  }
}
