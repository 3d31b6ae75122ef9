import { type Json, messageOf } from '@belay/contracts';
import {
  type Document,
  isMap,
  isNode,
  isScalar,
  isSeq,
  LineCounter,
  parseAllDocuments,
  type YAMLError,
} from 'yaml';
import type { Path, Position, Report, Site } from '../report.ts';
import { type Flaw, QUOTE, TOO_DEEP, YamlConverter } from './yaml-value.ts';

export interface DataFile {
  /** Null for a file that holds nothing but comments. */
  readonly value: Json;
  readonly site: Site;
}

const TAB_INDENT = { message: 'YAML does not allow tabs as indentation.', fix: 'Indent with spaces.' };

/** The value in a YAML or JSON file, or undefined once the reason is reported. */
export function parseData(file: string, text: string, report: Report): DataFile | undefined {
  const lineCounter = new LineCounter();
  const isJson = /\.json$/i.test(file);
  // JSON is YAML too, and this parser knows where each value stands.
  const documents = parseAllDocuments(text, {
    lineCounter,
    schema: isJson ? 'json' : 'core',
    merge: false,
    prettyErrors: false,
    resolveKnownTags: false,
    uniqueKeys: false,
  }).filter((document) => !isBlank(document));
  const [document, second] = documents;
  const positionAt = (offset: number): Position => {
    const { line, col } = lineCounter.linePos(offset);
    return { line: Math.max(line, 1), column: Math.max(col, 1) };
  };
  const site = report.file(file, (path) => positionAt(offsetOf(document?.contents, path)));
  const flag = ({ path, message, fix, offset }: Flaw): void =>
    site.at(...path).error(message, fix, positionAt(offset));

  const syntax = isJson
    ? jsonFlaws(text, document)
    : documents.flatMap(yamlFlaws).map((flaw) => blameOddSpace(flaw, text));
  if (second && syntax.length === 0) {
    const fix = 'Give each its own file; several tools can also be one list.';
    syntax.push({
      offset: second.range[0],
      path: [],
      message: 'The file holds more than one YAML document.',
      fix,
    });
  }
  syntax.forEach(flag);
  if (syntax.length > 0) return undefined;

  const converter = new YamlConverter();
  const value = converter.convert(document?.contents ?? null);
  converter.flaws.forEach(flag);
  return converter.abandoned ? undefined : { value, site };
}

/** A `---` at either end of a file makes an empty document. */
function isBlank({ contents, errors }: Document.Parsed): boolean {
  return errors.length === 0 && (contents === null || (isScalar(contents) && contents.value === null));
}

/** After its first error the parser is guessing, so later ones are mostly echoes. Tags do not derail it. */
function yamlFlaws({ errors, warnings }: Document.Parsed): Flaw[] {
  const tags = warnings.filter(({ code }) => code === 'TAG_RESOLVE_FAILED');
  return [...tags, ...errors.slice(0, 1)].map((error) => ({
    offset: error.pos[0],
    path: [],
    ...explain(error),
  }));
}

/** Text copied from a web page looks right, and the parser's own message would not say why it is not. */
function blameOddSpace(flaw: Flaw, text: string): Flaw {
  const [line = ''] = text.slice(text.lastIndexOf('\n', flaw.offset) + 1).split('\n', 1);
  if (/^ *\t/.test(line)) return { ...flaw, ...TAB_INDENT };
  if (!/^ *\u00A0|[:-]\u00A0/.test(line)) return flaw;
  return { ...flaw, fix: 'Replace the no-break space on this line with a plain one.' };
}

function explain({ code, message }: YAMLError): { message: string; fix?: string } {
  switch (code) {
    case 'TAG_RESOLVE_FAILED':
      return {
        message: 'YAML reads a value that starts with ! as a tag.',
        fix: 'Put quotes around the value.',
      };
    case 'RESOURCE_EXHAUSTION':
      return { message: TOO_DEEP };
    case 'TAB_AS_INDENT':
      return TAB_INDENT;
    case 'BLOCK_AS_IMPLICIT_KEY':
      return {
        message: `Invalid YAML: ${message}`,
        fix: 'Check the indentation, and quote text that holds ": ".',
      };
    case 'BAD_SCALAR_START':
    case 'UNEXPECTED_TOKEN':
      return { message: `Invalid YAML: ${message}`, fix: QUOTE };
    default:
      return { message: `Invalid YAML: ${message}` };
  }
}

/** As YAML, a comment or a missing quote could pass for part of a value, so JSON's own parser has the last word. */
function jsonFlaws(text: string, document: Document.Parsed | undefined): Flaw[] {
  try {
    if (text.trim() !== '') JSON.parse(text);
    return document ? yamlFlaws(document) : [];
  } catch (error) {
    const reason = messageOf(error);
    const stated = /at position (\d+)/.exec(reason)?.[1];
    const offset = Number(stated ?? document?.errors[0]?.pos[0] ?? strayOffset(text));
    // The rest of the message quotes the file, which may hold a secret.
    const message = `Invalid JSON: ${reason.replace(/( in JSON)? at position .*|, (\.\.\.)?".*/s, '')}`;
    return [
      {
        offset,
        path: [],
        message,
        fix: 'JSON needs double quotes, and allows no comments or trailing commas.',
      },
    ];
  }
}

/** Where JSON that is good YAML goes wrong: a trailing comma, a comment, or else its end. */
function strayOffset(text: string): number {
  for (const match of text.matchAll(/"(?:[^"\\]|\\.)*"?|(,\s*[\]}]|[#'])/g)) {
    if (match[1] !== undefined) return match.index;
  }
  return text.trimEnd().length;
}

/** Where the key or item at `path` starts, or the last one on the way to it that exists. */
function offsetOf(root: unknown, path: Path): number {
  const startOf = (node: unknown): number | undefined => (isNode(node) ? node.range?.[0] : undefined);
  let node = root;
  let offset = startOf(root) ?? 0;
  for (const step of path) {
    const pair = isMap(node)
      ? node.items.find(({ key }) => isScalar(key) && String(key.value) === String(step))
      : undefined;
    node = isSeq(node) ? node.items[Number(step)] : pair?.value;
    offset = startOf(pair ? pair.key : node) ?? offset;
  }
  return offset;
}
