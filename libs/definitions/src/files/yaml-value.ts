// YAML's own conversion bounds the number of aliases rather than what they expand to, takes quadratic time to
// find duplicate keys, and gives values that JSON cannot hold. This one does none of these.
import { isJsonObject, parseJson, type Json, type JsonObject, LIMITS } from '@belay/contracts';
import { isAlias, isMap, isScalar, isSeq, type ParsedNode, type YAMLMap } from 'yaml';
import { FOLDER_LIMITS, mebibytes } from '../limits.ts';
import type { Path } from '../report.ts';

export interface Flaw {
  readonly offset: number;
  readonly path: Path;
  readonly message: string;
  readonly fix?: string;
}

/** What a value costs besides its text. */
const VALUE_BYTES = 8;

/** YAML reads these as numbers, but people mean postcodes, phone numbers and codes by them. */
const NOT_DECIMAL = /^(?:\+|-?0[\dxo])/;

/** An item of a tool's argv, args, env or headers, or a model's header. It is text as typed, though YAML reads 1.10 as a number. */
function isWord(path: Path): boolean {
  if (path.length === 4 && path[0] === 'models' && path[2] === 'headers') return true;
  const inTool = typeof path[0] === 'number' ? path.slice(1) : path;
  return (
    inTool.length === 3 &&
    /^(command|mcp|http|openapi|nats)\.(argv|args|env|headers)\./.test(inTool.join('.'))
  );
}

export class YamlConverter {
  readonly flaws: Flaw[] = [];
  /** Set when a limit was passed, and the value is of no use. */
  abandoned = false;
  readonly #anchors = new Map<string, { value: Json; bytes: number; height: number }>();
  #bytes = 0;
  #deepest = 0;

  convert(node: ParsedNode | null, path: Path = []): Json {
    if (node === null || !this.#admit(node, path, VALUE_BYTES, 0)) return null;
    const [bytesBefore, deepestBefore] = [this.#bytes, this.#deepest];
    this.#deepest = path.length;
    const value = this.#valueOf(node, path);
    if (node.anchor !== undefined) {
      const height = this.#deepest - path.length;
      this.#anchors.set(node.anchor, { value, bytes: this.#bytes - bytesBefore, height });
    }
    this.#deepest = Math.max(deepestBefore, this.#deepest);
    return value;
  }

  #valueOf(node: ParsedNode, path: Path): Json {
    if (isMap(node)) return this.#mapping(node, path);
    if (isSeq(node)) return node.items.map((item, index) => this.convert(item, [...path, index]));
    if (isAlias(node)) {
      const anchor = this.#anchors.get(node.source);
      if (anchor) return this.#admit(node, path, anchor.bytes, anchor.height) ? anchor.value : null;
      return this.#flaw(node, path, `No anchor &${node.source} is complete before this alias.`, QUOTE);
    }
    const { value } = node;
    if (typeof value === 'string')
      return this.#admit(node, path, value.length, 0) ? value.toWellFormed() : null;
    if (value !== null && isWord(path)) return node.source;
    if (typeof value === 'boolean' || value === null) return value;
    if (node.tag === undefined && NOT_DECIMAL.test(node.source)) return node.source;
    // Read as JSON is, so that a long integer keeps its digits, and publishing the value changes nothing.
    if (typeof value === 'number' && Number.isFinite(value))
      return parseJson(/^-?[1-9]\d*(?:\.0+)?$/.test(node.source) ? node.source : String(value));
    return this.#flaw(node, path, 'This is not a finite number.', QUOTE);
  }

  #mapping(node: YAMLMap.Parsed, path: Path): Json {
    const own: JsonObject = {};
    let merged: JsonObject = {};
    for (const { key, value } of node.items) {
      if (!isScalar(key)) {
        return this.#flaw(
          node,
          path,
          'A key must be plain text.',
          'Put quotes around a value that starts with {{.',
        );
      }
      const name = (typeof key.value === 'string' ? key.value : key.source).toWellFormed();
      const here = [...path, name];
      this.#bytes += name.length;
      if (name === '<<' && key.type === 'PLAIN') {
        merged = { ...this.#merge(key, value, here), ...merged };
      } else if (name === '__proto__') {
        this.#flaw(key, here, 'A key cannot be named __proto__.', 'Rename it.');
      } else if (Object.hasOwn(own, name)) {
        this.#flaw(key, here, `The key "${name}" appears twice.`, 'Keep one of them.');
      } else {
        own[name] = this.convert(value, here);
      }
    }
    return { ...merged, ...own };
  }

  #merge(key: ParsedNode, node: ParsedNode | null, path: Path): JsonObject {
    const value = this.convert(node, path);
    const sources = Array.isArray(value) ? value : [value];
    // The first source that has a key wins.
    if (sources.every(isJsonObject)) return Object.fromEntries(sources.toReversed().flatMap(Object.entries));
    if (!this.abandoned) this.#flaw(key, path, 'Only mappings can be merged with <<.');
    return {};
  }

  #admit(node: ParsedNode, path: Path, bytes: number, height: number): boolean {
    if (this.abandoned) return false;
    this.#bytes += bytes;
    this.#deepest = Math.max(this.#deepest, path.length + height);
    if (this.#bytes > FOLDER_LIMITS.expandedBytes) {
      const limit = mebibytes(FOLDER_LIMITS.expandedBytes);
      this.#flaw(
        node,
        [],
        `Aliases expand the file past the limit of ${limit}.`,
        'Use fewer aliases inside anchors.',
      );
    } else if (this.#deepest > LIMITS.nesting) {
      this.#flaw(node, [], TOO_DEEP);
    } else {
      return true;
    }
    this.abandoned = true;
    return false;
  }

  #flaw(node: ParsedNode, path: Path, message: string, fix?: string): null {
    this.flaws.push({ offset: node.range[0], path, message, fix });
    return null;
  }
}

export const QUOTE = 'If it is meant as text, put quotes around the value.';
export const TOO_DEEP = `Values nest deeper than the limit of ${LIMITS.nesting} levels.`;
