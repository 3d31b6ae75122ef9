import { nearest, READ_SKILL, suggest, type Environment } from '@belay/contracts';
import type { BrokenFile, Folder, WrittenTool } from '../folder.ts';
import { skillFile } from '../files/layout.ts';
import { ENTRY_WORDS, type Offer } from '../mcp/offer.ts';
import { MEMORY_TOOLS } from '../memory-tools.ts';
import type { Site } from '../report.ts';

/** What the checks of one folder share: everything that has a name, and the environment. */
export class Catalog {
  readonly folder: Folder;
  readonly environment: Environment;
  readonly tools: Map<string, WrittenTool>;
  readonly servers = new Map<string, Offer | undefined>();
  /** Each is reported once, however many settings use it. */
  readonly unsetVariables = new Set<string>();

  constructor(folder: Folder, environment: Environment) {
    this.folder = folder;
    this.environment = environment;
    this.tools = indexByName(folder.tools, 'tool');
  }

  /** Puts the tools of an MCP server or an OpenAPI document in the place of its entry. With no `offer`, they are not known. */
  addServer({ draft: { name } }: WrittenTool, offer: Offer | undefined): void {
    if (name === undefined) return;
    this.tools.delete(name);
    this.servers.set(name, offer);
    for (const [fullName, tool] of offer?.tools ?? []) this.tools.set(fullName, tool);
  }

  /** The tool that `site` refers to. A wrong name is reported. */
  tool(name: string | undefined, site: Site): WrittenTool | undefined {
    if (name === undefined) return undefined;
    const tool = this.tools.get(name);
    const [server = ''] = name.split('.');
    const offer = this.servers.get(server);
    // Why a server's tools are not known was reported at its entry.
    if (tool || (!offer && this.servers.has(server))) return tool;
    const flaw = offer?.leftOut.get(name);
    if (flaw !== undefined) {
      site.error(`The tool ${name} cannot be used: ${flaw}`);
    } else if (offer && name === server) {
      site.error(
        `"${name}" is ${ENTRY_WORDS[offer.kind].entry}.`,
        `Write ${name}.<tool>, or in a list of tools ${name}.*`,
      );
    } else if (MEMORY_TOOLS.some((action) => action === name)) {
      site.error(
        `There is no tool named "${name}" here.`,
        'An agent with memory has it, for the model to call.',
      );
    } else if (name === READ_SKILL) {
      site.error(
        `There is no tool named "${name}" here.`,
        'An agent has it if a skill is long or bundles files.',
      );
    } else reportUnknown('tool', name, [...this.tools.keys()], this.folder.brokenTools, site);
    return undefined;
  }

  checkSetting(kind: 'model' | 'budget' | 'role', name: string | undefined, site: Site): void {
    const names = Object.keys(this.folder.settings.draft[`${kind}s`] ?? {});
    if (name === undefined || names.includes(name)) return;
    reportUnknown(kind, name, names, this.folder.brokenSettings, site);
  }

  checkAgent(name: string | undefined, site: Site): void {
    const names = this.folder.agents.flatMap(({ draft }) => draft.name ?? []);
    if (name === undefined || names.includes(name)) return;
    reportUnknown('agent', name, names, this.folder.brokenAgents, site);
  }

  checkPolicy(name: string | undefined, site: Site): void {
    const names = this.folder.policies.flatMap(({ draft }) => draft.name ?? []);
    if (name === undefined || names.includes(name)) return;
    reportUnknown('policy', name, names, this.folder.brokenPolicies, site);
  }

  checkSkill(name: string | undefined, site: Site): void {
    if (name === undefined || this.folder.skills.has(name)) return;
    reportUnknown('skill', name, [...this.folder.skills.keys()], [], site);
  }
}

const HOMES = {
  tool: 'in the tools folder',
  agent: 'in the agents folder',
  policy: 'in the policies folder',
  skill: `in ${skillFile('<name>')}`,
  model: 'under models in belay.yaml',
  budget: 'under budgets in belay.yaml',
  role: 'under roles in belay.yaml',
};

function reportUnknown(
  kind: keyof typeof HOMES,
  name: string,
  known: string[],
  broken: readonly BrokenFile[],
  site: Site,
): void {
  // The name may well be right, and stand in a file whose own error says why it was not found.
  const isExcused = broken.some(
    ({ text, opaque }) => mentions(text, name) || (opaque && nearest(name, known) === undefined),
  );
  if (isExcused) return;
  site.error(`There is no ${kind} named "${name}".`, suggest(name, known) ?? `Define it ${HOMES[kind]}.`);
}

function mentions(text: string, name: string): boolean {
  return new RegExp(`(?<![\\w.-])${name.slice(0, 256).replace(/\W/g, '\\$&')}(?![\\w.-])`).test(text);
}

/** The mappings of a list, each with its place. One that was rejected whole is empty. */
export function entriesAt<Entry extends object>(
  list: readonly (Entry | undefined)[] | null | undefined,
  site: Site,
): { draft: Partial<Entry>; site: Site }[] {
  return (list ?? []).map((entry, index) => ({ draft: entry ?? {}, site: site.at(index) }));
}

/** Reports each name that is taken twice, and keeps the first. */
export function indexByName<Item extends { site: Site; draft: { name?: string } }>(
  items: readonly Item[],
  kind: string,
): Map<string, Item> {
  const index = new Map<string, Item>();
  for (const item of items) {
    const { name } = item.draft;
    if (name === undefined) continue;
    const first = index.get(name);
    if (!first) index.set(name, item);
    else {
      const site = item.site.at('name');
      const places = `${first.site.at('name').address} and ${site.address}`;
      site.error(`The ${kind} "${name}" appears twice, at ${places}.`, 'Rename or remove one of them.');
    }
  }
  return index;
}
