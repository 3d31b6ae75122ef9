// What a model sees of its skills: some in the prompt, and the rest through `read_skill`.
import {
  named,
  READ_SKILL,
  SKILL_PAGE_LENGTH,
  suggest,
  type Definition,
  type JsonObject,
  type Skill,
  type Stage,
  type ToolOutcome,
} from '@belay/contracts';
import { z } from 'zod';
import type { RunState } from '../run/state.ts';

const MAIN_FILE = 'SKILL.md';
/** The model can ask for a file that is not listed, since a skill's own text names those that matter. */
const MOST_FILES_LISTED = 100;

const request = z.object({
  name: z.string(),
  file: z.string().optional(),
  page: z.number().default(1),
});

/** The stage's skill first. */
export function skillsOf(definition: Definition, stage: Stage | undefined): Skill[] {
  const own = stage?.skill;
  return [...(own ? [own] : []), ...(definition.skills ?? []).filter(({ name }) => name !== own?.name)];
}

/** The parts of the system prompt. */
export function describeSkills(skills: readonly Skill[]): string[] {
  const inlined = skills
    .filter(({ onDemand }) => !onDemand)
    .map((skill) => `# Skill: ${skill.name}\n\n${skill.description}\n\n${wholeOf(skill)}`);
  const offered = skills
    .filter(({ onDemand }) => onDemand)
    .map(({ name, description }) => `- ${name}: ${description}`);
  const advice = `When one of these fits the task, first open it with ${READ_SKILL}, and follow it.`;
  return offered.length > 0
    ? [...inlined, `# Skills to open\n\n${advice}\n\n${offered.join('\n')}`]
    : inlined;
}

function wholeOf({ instructions, files = [] }: Skill): string {
  if (files.length === 0) return instructions;
  const paths = files.slice(0, MOST_FILES_LISTED).map(({ path }) => path);
  const more = files.length > paths.length ? `, and ${files.length - paths.length} more` : '';
  return `${instructions}\n\nThis skill's files, which ${READ_SKILL} opens: ${paths.join(', ')}${more}`;
}

/** The answer to a call of `read_skill`, from the run's pinned version. */
export function readSkill({ pinned, workflow }: RunState, args: JsonObject): ToolOutcome {
  const asked = request.safeParse(args);
  if (!asked.success) return failed(z.prettifyError(asked.error));
  const { name, file, page } = asked.data;
  const skill = named(skillsOf(pinned.definition, workflow.current), name);
  if (skill === undefined) return failed(`The skill ${name} is not in use at this stage.`);
  const files = [{ path: MAIN_FILE, text: wholeOf(skill) }, ...(skill.files ?? [])];
  // Only the listed spelling opens a file, so that a rule about one path cannot be passed by another.
  const wanted = file || MAIN_FILE;
  const found = files.find(({ path }) => path === wanted);
  if (found) return pageOf(found.text, page);
  const paths = files.map(({ path }) => path);
  return failed(`The skill ${name} has no text file ${wanted}. ${suggest(wanted, paths) ?? ''}`.trim());
}

function pageOf(text: string, page: number): ToolOutcome {
  // By code points, so that no page ends in half a character.
  const characters = Array.from(text);
  const pages = Math.max(1, Math.ceil(characters.length / SKILL_PAGE_LENGTH));
  if (page > pages) return failed(`The last page is ${pages}.`);
  const part = characters.slice((page - 1) * SKILL_PAGE_LENGTH, page * SKILL_PAGE_LENGTH).join('');
  const more = page < pages ? `\n[This is page ${page} of ${pages}. Ask for page ${page + 1} to go on.]` : '';
  return { status: 'ok', result: part + more };
}

function failed(error: string): ToolOutcome {
  return { status: 'failed', error, transient: false };
}
