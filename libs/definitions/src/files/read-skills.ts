import { basename, join } from 'node:path';
import { isJsonObject, type Json, type Skill } from '@belay/contracts';
import type { Report } from '../report.ts';
import { skillSchema } from '../schemas/context.ts';
import { validate } from '../schemas/validate.ts';
import { kindAt, skillFile } from './layout.ts';
import { listFiles } from './list-files.ts';
import { type DataFile, parseData } from './parse-data.ts';
import { readText } from './read-text.ts';

const FRONT_MATTER = /^(\n*---[ \t]*\n(?:[^\n]*\n)*?)---[ \t]*(?:\n|$)/;

/** The skills of a definitions folder, by name. One with a reported mistake is undefined. */
export async function readSkills(dir: string, report: Report): Promise<Map<string, Skill | undefined>> {
  const skills = new Map<string, Skill | undefined>();
  for (const folder of (await listFiles(dir, 'skills', report)) ?? []) {
    const name = basename(folder);
    if (kindAt(join(dir, skillFile(name)))) skills.set(name, await readSkill(dir, name, report));
    else report.file(folder).warn('The folder has no SKILL.md, so it defines no skill.');
  }
  return skills;
}

async function readSkill(dir: string, name: string, report: Report): Promise<Skill | undefined> {
  const file = skillFile(name);
  const text = await readText(dir, file, report);
  if (text === undefined) return undefined;
  const [whole, frontMatter] = FRONT_MATTER.exec(text) ?? [];
  if (whole === undefined || frontMatter === undefined) {
    const fix = 'Put name and description between two lines of ---.';
    report.file(file).error('The file does not start with front matter.', fix);
    return undefined;
  }
  const data = parseData(file, frontMatter, report);
  if (!data) return undefined;
  const { draft, parsed, site } = validate(skillSchema, knownFields(data), data.site);
  if (draft.name !== undefined && draft.name !== name) {
    site.at('name').error(`The skill's folder is named "${name}".`, 'Give both the same name.');
  }
  return (
    parsed && { name, description: parsed.description.trim(), instructions: text.slice(whole.length).trim() }
  );
}

/** Skills are shared with other programs, which add fields of their own. */
function knownFields({ value, site }: DataFile): Json {
  if (!isJsonObject(value)) return value ?? {};
  const isKnown = (key: string): boolean => Object.hasOwn(skillSchema.shape, key);
  for (const key of Object.keys(value))
    if (!isKnown(key)) site.at(key).warn(`The field "${key}" has no effect in Belay.`);
  return Object.fromEntries(Object.entries(value).filter(([key]) => isKnown(key)));
}
