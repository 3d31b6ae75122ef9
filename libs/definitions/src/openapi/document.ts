// An OpenAPI document of the folder, and where its references lead. No other file or address is ever read.
import {
  isJsonObject,
  jsonIn,
  parseJson,
  shorten,
  wellFormed,
  type Json,
  type JsonObject,
} from '@belay/contracts';
import { parseData } from '../files/parse-data.ts';
import { readText } from '../files/read-text.ts';
import { FOLDER_LIMITS } from '../limits.ts';
import type { Report, Site } from '../report.ts';

/** Why one operation cannot be offered, as a clause. */
export class UnusableError extends Error {}

export interface ApiDocument {
  readonly root: JsonObject;
  /** What a `$ref` points at. Throws an UnusableError. */
  resolve(reference: string): Json;
}

/** For what the format wants as a mapping, and a document may leave out. */
export function mappingIn(value: Json | undefined): JsonObject {
  return isJsonObject(value) ? value : {};
}

export function listIn(value: Json | undefined): Json[] {
  return Array.isArray(value) ? value : [];
}

export function textIn(value: Json | undefined): string {
  return typeof value === 'string' || typeof value === 'number' ? String(value).trim() : '';
}

/** A mapping that may be given by reference. What stands beside the reference wins. */
export function follow(document: ApiDocument, value: Json | undefined): JsonObject {
  const { $ref, ...own } = mappingIn(value);
  return typeof $ref === 'string' ? { ...mappingIn(document.resolve($ref)), ...own } : own;
}

/** Undefined once the reason is reported. `site` names the file. */
export async function readDocument(
  dir: string,
  file: string,
  site: Site,
  report: Report,
): Promise<ApiDocument | undefined> {
  const text = await readText(dir, file, report, FOLDER_LIMITS.openApiBytes);
  if (text === undefined) return undefined;
  // The parser that knows positions is a hundred times slower, so JSON meets it only to explain a mistake.
  const asJson = jsonIn(text, parseJson);
  const value = isJsonObject(asJson) ? wellFormed(asJson) : parseData(file, text, report)?.value;
  if (value === undefined) return undefined;
  const root = mappingIn(value);
  if (root.swagger !== undefined) {
    site.error(`${file} is a Swagger 2.0 document.`, 'Convert it to OpenAPI 3.0 or 3.1.');
  } else if (!/^3(?:$|\.[01](?:$|\D))/.test(textIn(root.openapi))) {
    site.error(
      `${file} is not an OpenAPI 3.0 or 3.1 document.`,
      'Its field "openapi" must give that version.',
    );
  } else return { root, resolve: await resolverOf(root) };
  return undefined;
}

async function resolverOf(root: JsonObject): Promise<ApiDocument['resolve']> {
  const { $RefParser } = await import('@apidevtools/json-schema-ref-parser');
  // References are followed one by one, so that a bad one spoils only the operations that use it.
  const references = await $RefParser.resolve(root, {
    resolve: { external: false, file: false, http: false },
  });
  const targetOf = (reference: string): Json | undefined => {
    try {
      return references.get(reference);
    } catch {
      return undefined;
    }
  };
  const known = new Map<string, Json>();
  return (reference) => {
    const named = `its $ref ${JSON.stringify(shorten(reference, 120))}`;
    if (!reference.startsWith('#'))
      throw new UnusableError(`${named} leads out of the document, which must be bundled into one file`);
    const target = known.get(reference) ?? targetOf(reference);
    // References that only lead to each other come back as one of them.
    if (target === undefined || target === null || typeof mappingIn(target).$ref === 'string')
      throw new UnusableError(`${named} leads to nothing in the document`);
    known.set(reference, target);
    return target;
  };
}
