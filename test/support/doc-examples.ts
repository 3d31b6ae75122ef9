// The fenced examples of a docs page, so that tests run exactly what readers copy.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from './belay.ts';

export interface DocExample {
  /** The nearest heading above it, without the hashes. */
  readonly heading: string;
  readonly language: string;
  /** The path that its first line names in a comment, as in `# agents/shop.yaml` or `// tools/pay.ts`. */
  readonly file: string | undefined;
  readonly text: string;
}

// One pattern for both, so that a comment inside a fence is not taken for a heading.
const HEADING_OR_FENCE = /^#+ (?<title>[^\n]+)$|^(?<fence>`{3,})(?<language>\w*)\n(?<text>.*?)^\k<fence>$/gms;
const FILE_COMMENT = /^(?:#|\/\/) (\S+\.\w+)\n/;

/** `page` is a path from the repository's root, such as `docs/guides/governance.md`. */
export function examplesIn(page: string): DocExample[] {
  const examples: DocExample[] = [];
  let heading = '';
  for (const { groups = {} } of readFileSync(join(ROOT, page), 'utf8').matchAll(HEADING_OR_FENCE)) {
    const { title, language = '', text = '' } = groups;
    if (title !== undefined) heading = title;
    else examples.push({ heading, language, file: FILE_COMMENT.exec(text)?.[1], text });
  }
  return examples;
}

/** The examples under one heading that name a file, by path, as `createProject` takes them. */
export function filesUnder(page: string, heading: string): Record<string, string> {
  const files = examplesIn(page).flatMap((it) =>
    it.heading === heading && it.file ? [[it.file, it.text]] : [],
  );
  if (files.length === 0) throw new Error(`${page} has no example file under the heading "${heading}".`);
  return Object.fromEntries(files);
}
