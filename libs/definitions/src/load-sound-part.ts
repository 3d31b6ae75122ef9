// What can still be published of a folder that has mistakes. Files are left out until the rest loads as a folder of its
// own, so no agent is compiled without passing every check, and none goes without a tool or a policy that it names.
import type { Catalog } from './checks/catalog.ts';
import { pathInside } from './files/layout.ts';
import type { BrokenFile, WrittenAgent } from './folder.ts';
import { loadWithout, type LoadOptions, type LoadResult } from './load-folder.ts';
import type { Problem } from './problem.ts';
import type { Site } from './report.ts';
import { skillNamesOf } from './skills.ts';

/** Each pass leaves out what depended on the files that the one before left out. */
const MOST_PASSES = 10;
const MAY_BE_LEFT_OUT = /^(agents|tools|policies)\//;

export interface SoundPart {
  /** Of the whole folder. Those in agents come last, since they may only echo one in a file that agents share. */
  readonly errors: Problem[];
  /** The folder without what the errors touch. Undefined if they touch everything, as one in belay.yaml does. */
  readonly sound: LoadResult | undefined;
}

export async function loadSoundPart(dir: string, options: LoadOptions): Promise<SoundPart> {
  const leftOut = new Set<string>();
  let errors: Problem[] = [];
  for (let pass = 0; pass < MOST_PASSES; pass++) {
    const { loaded, catalog } = await loadWithout(leftOut, dir, options);
    if (loaded.bundle) return { errors, sound: loaded };
    const found = loaded.problems.filter(({ severity }) => severity === 'error');
    if (pass === 0) errors = found.toSorted((a, b) => Number(isInAgent(a)) - Number(isInAgent(b)));
    const touched = catalog ? filesTouchedBy(found, catalog) : [];
    if (touched.every((file) => leftOut.has(file))) break;
    for (const file of touched) leftOut.add(file);
  }
  return { errors, sound: undefined };
}

function isInAgent({ file }: Problem): boolean {
  return file.startsWith('agents/');
}

function filesTouchedBy(errors: readonly Problem[], { folder, servers }: Catalog): string[] {
  const faulty = errors.map(({ file }) => file);
  const unlisted = folder.tools.filter(({ draft: { name = '' } }) => servers.has(name) && !servers.get(name));
  const readers = folder.agents.filter((agent) => readsAny(faulty, agent, folder.dir));
  const files = new Set([
    ...faulty,
    ...folder.brokenTools.flatMap(({ file }) => file ?? []),
    ...[...unlisted, ...readers].map(({ site }) => site.file),
  ]);
  const tools = namesakes(folder.tools, folder.brokenTools, files);
  // A server or a document may offer a tool of the same name, which would take the place of one that is left out.
  const lost = [...namesIn(folder.tools, folder.brokenTools, new Set([...files, ...tools]))];
  // Code can compute a name, so a file that did not load may define any.
  const mayBeAny = folder.brokenTools.some(({ opaque }) => opaque);
  const rivals = folder.tools.filter(({ draft: { name = '' } }) => {
    const offer = servers.get(name);
    return offer && (mayBeAny || lost.some((it = '') => offer.tools.has(it) || offer.leftOut.has(it)));
  });
  return [
    ...files,
    ...tools,
    ...rivals.map(({ site }) => site.file),
    ...namesakes(folder.agents, folder.brokenAgents, files),
    ...namesakes(folder.policies, folder.brokenPolicies, files),
  ].filter((file) => MAY_BE_LEFT_OUT.test(file));
}

/** Whether one of `files` is a context file of the agent, or part of a skill of it. */
function readsAny(files: readonly string[], agent: WrittenAgent, dir: string): boolean {
  const paths = [
    ...skillNamesOf(agent).map((name) => `skills/${name}`),
    ...(agent.draft.context ?? []).flatMap((source) => (source?.file && pathInside(dir, source.file)) || []),
  ];
  return paths.some((path) => files.some((file) => file === path || file.startsWith(`${path}/`)));
}

type Items = readonly { draft: { name?: string }; site: Site }[];

/** The files that define a name which a faulty file defines too. Left in, a stray copy would replace its original. */
function namesakes(items: Items, broken: readonly BrokenFile[], faulty: ReadonlySet<string>): string[] {
  const names = namesIn(items, broken, faulty);
  return items.filter(({ draft }) => names.has(draft.name)).map(({ site }) => site.file);
}

function namesIn(
  items: Items,
  broken: readonly BrokenFile[],
  faulty: ReadonlySet<string>,
): Set<string | undefined> {
  return new Set([
    ...items.filter(({ site }) => faulty.has(site.file)).map(({ draft }) => draft.name),
    ...broken.flatMap(({ text }) => [...text.matchAll(/\bname"?: *["']?([\w.-]+)/g)].map(([, name]) => name)),
  ]);
}
