// Which of an agent's skills are in every prompt, and the tool that opens the rest.
import { READ_SKILL, type Skill } from '@belay/contracts';
import type { Folder, WrittenAgent, WrittenTool } from './folder.ts';
import { commonToolSchema } from './schemas/tool.ts';
import { validate } from './schemas/validate.ts';

/** About 2,000 tokens of instructions, for all of an agent's `skills` together. */
const MOST_INLINED_CHARACTERS = 8000;

const DESCRIPTION =
  'Open one of your skills, or a file that it bundles. What it returns is part of your instructions.';

export function skillNamesOf({ draft }: WrittenAgent): string[] {
  const staged = (draft.workflow ?? []).map((stage) => stage?.skill);
  return [...(draft.skills ?? []), ...staged].filter((name) => name !== undefined);
}

/** The agent's `skills`. The shortest are inlined while they fit, and an agent that calls no tools has all inlined. */
export function listedSkillsOf({ draft }: WrittenAgent, known: Folder['skills']): Skill[] {
  const listed = (draft.skills ?? []).flatMap((name) => known.get(name ?? '') ?? []);
  if (draft.driver === 'one_shot') return listed.map((skill) => ({ ...skill, files: [] }));
  let length = 0;
  const inlined = listed
    .toSorted((a, b) => a.instructions.length - b.instructions.length)
    .filter(({ instructions }) => (length += instructions.length) <= MOST_INLINED_CHARACTERS);
  return listed.map((skill) => (inlined.includes(skill) ? skill : { ...skill, onDemand: true }));
}

/** Undefined if the prompts hold all that there is to read. */
export function skillToolOf(agent: WrittenAgent, known: Folder['skills']): WrittenTool | undefined {
  const staged = (agent.draft.workflow ?? []).flatMap((stage) => known.get(stage?.skill ?? '') ?? []);
  const names = [...listedSkillsOf(agent, known), ...staged]
    .filter(({ onDemand, files }) => onDemand ?? files?.length)
    .map(({ name }) => name);
  if (names.length === 0) return undefined;
  const properties = {
    name: { type: 'string', enum: [...new Set(names)] },
    file: {
      type: 'string',
      description: "A path in the skill's folder. Leave it out to read the skill itself.",
    },
    page: { type: 'integer', minimum: 1, description: 'For a long text. The first is 1.' },
  };
  const written = { name: READ_SKILL, description: DESCRIPTION };
  return {
    ...validate(commonToolSchema, written, agent.site.at('skills')),
    form: 'skill',
    effect: 'read',
    input: { type: 'object', required: ['name'], properties, additionalProperties: false },
  };
}
