import { readdir } from 'node:fs/promises';
import { isJsonObject, type Json } from '@belay/contracts';
import { CodeTools } from './code/code-tools.ts';
import { CODE_FILE, DATA_FILE, errorCode, SETTINGS_FILE } from './files/layout.ts';
import { listFiles } from './files/list-files.ts';
import { namedFile } from './files/named-path.ts';
import { type DataFile, parseData } from './files/parse-data.ts';
import { readSkills } from './files/read-skills.ts';
import { readText } from './files/read-text.ts';
import type { BrokenFile, Folder, ReadTool, WrittenAgent, WrittenPolicy, WrittenSettings } from './folder.ts';
import { withImplied } from './implied.ts';
import { policiesOf } from './policies.ts';
import { WHOLE_FOLDER } from './problem.ts';
import { compareText, type Report, type Site } from './report.ts';
import { agentSchema } from './schemas/agent.ts';
import { policySchema } from './schemas/policy.ts';
import { settingsSchema } from './schemas/settings.ts';
import { toolSchema } from './schemas/tool.ts';
import { validate, type Validated } from './schemas/validate.ts';
import { skillNamesOf } from './skills.ts';

/** Reads every file, and reports what is wrong with each alone. Undefined if `dir` is no definitions folder. */
export async function readFolder(
  dir: string,
  report: Report,
  leftOut: ReadonlySet<string> = new Set(),
): Promise<Folder | undefined> {
  const names = await readRoot(dir, report.file(WHOLE_FOLDER));
  if (!names) return undefined;
  const reader = new FolderReader(dir, report, leftOut);
  const settings = await reader.settings(names.filter((name) => SETTINGS_FILE.test(name)));
  const tools = await reader.tools();
  const policies = await reader.policies();
  const agents = await reader.agents(policies);
  return {
    dir,
    settings,
    agents,
    policies,
    tools: tools.map((tool) => withImplied(tool, agents)),
    skills: await readSkills(dir, new Set(agents.flatMap(skillNamesOf)), report),
    contextFiles: await reader.contextFiles(agents),
    brokenAgents: reader.brokenAgents,
    brokenPolicies: reader.brokenPolicies,
    brokenSettings: reader.brokenSettings,
    brokenTools: reader.brokenTools,
  };
}

async function readRoot(dir: string, site: Site): Promise<string[] | undefined> {
  try {
    const names = (await readdir(dir)).toSorted(compareText);
    if (names.some((name) => SETTINGS_FILE.test(name) || name === 'agents')) return names;
    site.error(
      `The folder ${dir} holds neither belay.yaml nor agents; \`belay init\` makes a definitions folder.`,
    );
  } catch (error) {
    const code = errorCode(error);
    site.error(
      code === 'ENOENT' || code === 'ENOTDIR'
        ? `There is no definitions folder at ${dir}; \`belay init\` makes one.`
        : `The definitions folder ${dir} cannot be read (${code}).`,
    );
  }
  return undefined;
}

/** It may stand beside the tool file that names it. */
function isApiDocument(value: Json): boolean {
  return isJsonObject(value) && value.name === undefined && ['info', 'paths'].some((key) => key in value);
}

/** A file that has lost its name counts as broken, since other files may refer to it. */
function named<Schema extends typeof agentSchema | typeof policySchema>(
  schema: Schema,
  { value, site }: DataFile,
  broken: BrokenFile[],
): Validated<Schema> {
  const written = validate(schema, value, site);
  if (site.at('name').flawed || !isJsonObject(value))
    broken.push({ text: JSON.stringify(value), opaque: false });
  return written;
}

class FolderReader {
  readonly brokenAgents: BrokenFile[] = [];
  readonly brokenPolicies: BrokenFile[] = [];
  readonly brokenSettings: BrokenFile[] = [];
  readonly brokenTools: BrokenFile[] = [];
  readonly #dir: string;
  readonly #report: Report;
  readonly #leftOut: ReadonlySet<string>;

  constructor(dir: string, report: Report, leftOut: ReadonlySet<string>) {
    this.#leftOut = leftOut;
    this.#dir = dir;
    this.#report = report;
  }

  async settings(files: readonly string[]): Promise<WrittenSettings> {
    const file = files.find((name) => name === 'belay.yaml') ?? files[0];
    for (const other of files.filter((name) => name !== file)) {
      this.#report.file(other).error(`The folder already has ${file}.`, 'Merge the two files.');
      this.brokenSettings.push({ text: '', opaque: true });
    }
    const data = file === undefined ? undefined : await this.#data(file, this.brokenSettings);
    const settings = validate(
      settingsSchema,
      data?.value ?? {},
      data?.site ?? this.#report.file('belay.yaml'),
    );
    // A name may stand under a misspelt or misplaced heading.
    if (data && !settings.parsed)
      this.brokenSettings.push({ text: JSON.stringify(data.value), opaque: false });
    return settings;
  }

  async policies(): Promise<WrittenPolicy[]> {
    const policies: WrittenPolicy[] = [];
    for (const file of (await this.#list('policies')).filter((it) => DATA_FILE.test(it))) {
      const data = await this.#data(file, this.brokenPolicies);
      if (data?.value === null) data.site.warn('The file is empty, so it defines no policy.');
      else if (data) policies.push(named(policySchema, data, this.brokenPolicies));
    }
    return policies;
  }

  async agents(policies: readonly WrittenPolicy[]): Promise<WrittenAgent[]> {
    const files = (await this.#list('agents')).filter((file) => DATA_FILE.test(file));
    if (files.length === 0 && !this.#report.failed) {
      this.#report.file(WHOLE_FOLDER).warn('The folder defines no agent.', 'Add one as agents/<name>.yaml.');
    }
    const agents: WrittenAgent[] = [];
    for (const file of files) {
      const data = await this.#data(file, this.brokenAgents);
      if (data?.value === null) data.site.warn('The file is empty, so it defines no agent.');
      else if (data) {
        const agent = named(agentSchema, data, this.brokenAgents);
        agents.push({ ...agent, policies: policiesOf(agent.draft, policies) });
      }
    }
    return agents;
  }

  async contextFiles(agents: readonly WrittenAgent[]): Promise<Folder['contextFiles']> {
    const texts = new Map<string, string | undefined>();
    for (const { draft, site } of agents) {
      for (const [index, source] of (draft.context ?? []).entries()) {
        if (source?.file === undefined) continue;
        const file = namedFile(this.#dir, source.file, site.at('context', index, 'file'), source.optional);
        if (file !== undefined && !texts.has(file))
          texts.set(file, await readText(this.#dir, file, this.#report));
      }
    }
    return texts;
  }

  async tools(): Promise<ReadTool[]> {
    const tools: ReadTool[] = [];
    const code = new CodeTools(this.#dir, this.#report, this.brokenTools);
    for (const file of await this.#list('tools')) {
      if (CODE_FILE.test(file)) await code.read(file);
      const data = DATA_FILE.test(file) ? await this.#data(file, this.brokenTools) : undefined;
      if (!data || data.value === null || isApiDocument(data.value)) continue;
      if (!Array.isArray(data.value)) tools.push(this.#tool(data.value, data.site));
      else
        for (const [index, item] of data.value.entries()) tools.push(this.#tool(item, data.site.at(index)));
    }
    return [...tools, ...code.tools()];
  }

  #tool(value: Json, site: Site): ReadTool {
    // A list under a heading would otherwise be reported as one tool that lacks everything.
    if (isJsonObject(value) && Array.isArray(value.tools) && value.name === undefined) {
      site.at('name').markFlawed();
      site.at('http').markFlawed();
    }
    const tool = validate(toolSchema, value, site);
    if (tool.draft.name === undefined) this.brokenTools.push({ text: JSON.stringify(value), opaque: false });
    return { ...tool, form: 'data' };
  }

  async #data(file: string, broken: BrokenFile[]): Promise<DataFile | undefined> {
    const text = await readText(this.#dir, file, this.#report);
    const data = text === undefined ? undefined : parseData(file, text, this.#report);
    if (!data) broken.push({ text: text ?? '', opaque: text === undefined });
    if (!data || !isJsonObject(data.value)) return data;
    // Only editors read it.
    const { $schema: _link, ...value } = data.value;
    return { ...data, value };
  }

  async #list(folder: 'agents' | 'policies' | 'tools'): Promise<string[]> {
    const files = await listFiles(this.#dir, folder, this.#report);
    if (!files && folder === 'tools') this.brokenTools.push({ text: '', opaque: true });
    return (files ?? []).filter((file) => !this.#leftOut.has(file));
  }
}
