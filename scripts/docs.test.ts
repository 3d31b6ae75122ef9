// The repository's Markdown: every relative link leads somewhere, and the manual's contents leave no page out.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';

const ROOT = fileURLToPath(new URL('..', import.meta.url));
const CONTENTS = 'docs/README.md';
const FENCED = /^ *(`{3,})\w*\n.*?^ *\1$/gms;

/** Hidden folders, packages and builds hold no page of ours. */
function pagesIn(folder: string): string[] {
  return readdirSync(join(ROOT, folder), { withFileTypes: true }).flatMap((entry) => {
    if (/^(\.|node_modules$|dist$)/.test(entry.name)) return [];
    const path = join(folder, entry.name);
    if (entry.isDirectory()) return pagesIn(path);
    return path.endsWith('.md') ? [path] : [];
  });
}

const proseOf = (page: string) => readFileSync(join(ROOT, page), 'utf8').replace(FENCED, '');

/** As GitHub makes them: a heading that is repeated gets a number. */
function anchorsIn(prose: string): string[] {
  const slugs = [...prose.matchAll(/^#+ (.+)$/gm)].map(([, title = '']) =>
    title
      .replace(/\]\([^)]*\)/g, '')
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, '')
      .replaceAll(' ', '-'),
  );
  return slugs.map((slug, index) => {
    const earlier = slugs.slice(0, index).filter((other) => other === slug).length;
    return earlier === 0 ? slug : `${slug}-${earlier}`;
  });
}

function linksIn(page: string) {
  const text = proseOf(page).replace(/`[^`\n]*`/g, '');
  return [...text.matchAll(/\]\((?![a-z]+:)([^)\s]+)\)/g)].map(([, href = '']) => {
    const [path, anchor] = href.split('#');
    return { href, anchor, target: path ? relative(ROOT, join(ROOT, dirname(page), path)) : page };
  });
}

const PAGES = pagesIn('.');

test('every relative link leads to a file, and to a heading that it has', () => {
  const anchors = new Map(PAGES.map((page) => [page, anchorsIn(proseOf(page))]));
  const broken = PAGES.flatMap((page) =>
    linksIn(page)
      .filter(({ target, anchor }) =>
        anchor ? !anchors.get(target)?.includes(anchor) : !existsSync(join(ROOT, target)),
      )
      .map(({ href }) => `${page}: ${href}`),
  );
  expect(broken).toEqual([]);
});

test("the manual's contents list every page", () => {
  const listed = new Set([CONTENTS, ...linksIn(CONTENTS).map(({ target }) => target)]);
  expect(PAGES.filter((page) => page.startsWith('docs/') && !listed.has(page))).toEqual([]);
});
