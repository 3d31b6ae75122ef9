import { basename, join } from 'node:path';
import { isJsonObject, type Json, type Skill } from '@belay/contracts';
import { FOLDER_LIMITS, mebibytes } from '../limits.ts';
import { Report } from '../report.ts';
import { skillSchema } from '../schemas/context.ts';
import { validate } from '../schemas/validate.ts';
import { errorCode, kindAt, skillFile } from './layout.ts';
import { listFiles } from './list-files.ts';
import { type DataFile, parseData } from './parse-data.ts';
import { readText } from './read-text.ts';
import { bundledPaths } from './skill-files.ts';

const FRONT_MATTER = /^(\n*---[ \t]*\n(?:[^\n]*\n)*?)---[ \t]*(?:\n|$)/;
/** Any file that is text is pinned. Leaving out one of these deserves a warning, and an image or a font does not. */
const TEXT_FILE = /\.(md|txt|csv|tsv|json|ya?ml|xml|html|py|sh|[cm]?[jt]s)$/i;

/** The skills of a definitions folder, by name. One that has a reported mistake, or is not in `used`, is undefined. */
export async function readSkills(
  dir: string,
  used: ReadonlySet<string | undefined>,
  report: Report,
): Promise<Map<string, Skill | undefined>> {
  const skills = new Map<string, Skill | undefined>();
  for (const folder of (await listFiles(dir, 'skills', report)) ?? []) {
    const name = basename(folder);
    if (!kindAt(join(dir, skillFile(name)))) {
      report.file(folder).warn('The folder has no SKILL.md, so it defines no skill.');
    } else if (used.has(name)) {
      const skill = await readSkill(dir, name, report);
      skills.set(name, skill && { ...skill, files: await readBundled(dir, folder, report) });
    } else {
      const own = new Report();
      await readSkill(dir, name, own);
      for (const { severity: _lowered, ...problem } of own.problems()) report.add('warning', () => problem);
      skills.set(name, undefined);
    }
  }
  return skills;
}

async function readBundled(dir: string, folder: string, report: Report): Promise<Skill['files']> {
  const files: NonNullable<Skill['files']> = [];
  let bytes = 0;
  try {
    for (const path of bundledPaths(join(dir, folder))) {
      const own = new Report();
      const text = await readText(dir, `${folder}/${path}`, own);
      if (text !== undefined) files.push({ path, text });
      else if (TEXT_FILE.test(path))
        report
          .file(`${folder}/${path}`)
          .warn(`The skill goes without this file. ${own.problems()[0]?.message}`);
      bytes += Buffer.byteLength(text ?? '');
      if (bytes > FOLDER_LIMITS.skillBytes)
        throw new RangeError(`its text files exceed the limit of ${mebibytes(FOLDER_LIMITS.skillBytes)}`);
    }
  } catch (error) {
    const cause = error instanceof RangeError ? error.message : errorCode(error);
    report.file(folder).error(`The skill's files cannot be pinned: ${cause}.`);
  }
  return files;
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
