import { hashOf, shorten } from '@belay/contracts';
import type { ListedTool } from './lock-file.ts';

const NAMES_SHOWN = 8;

/** Such as "added a, b; changed c". Empty if nothing differs. */
export function describeChanges(before: readonly ListedTool[], after: readonly ListedTool[]): string {
  const known = new Set(before.map(hashOf));
  const [was, is] = [new Set(namesOf(before)), new Set(namesOf(after))];
  const different = namesOf(after.filter((tool) => !known.has(hashOf(tool))));
  const changes = {
    added: different.filter((name) => !was.has(name)),
    changed: different.filter((name) => was.has(name)),
    removed: [...was].filter((name) => !is.has(name)),
  };
  return Object.entries(changes)
    .filter(([, names]) => names.length > 0)
    .map(([verb, names]) => `${verb} ${listOf(names)}`)
    .join('; ');
}

function namesOf(tools: readonly ListedTool[]): string[] {
  return tools.map(({ name }) => name);
}

function listOf(names: readonly string[]): string {
  const shown = names.slice(0, NAMES_SHOWN).map((name) => shorten(name, 60));
  return shown.join(', ') + (names.length > NAMES_SHOWN ? ` and ${names.length - NAMES_SHOWN} more` : '');
}
