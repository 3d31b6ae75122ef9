// A definition as the texts that Compare shows. In JSON a whole skill would be one line.
import type { Definition, Skill } from '@belay/contracts';
import { asJson, visible } from '../format.ts';

/** By title: each text that a model reads, and then all the rest as JSON. */
export function sectionsOf(definition: Definition): Map<string, string> {
  const sections = new Map<string, string>();
  function take(title: string, text: string): undefined {
    if (text !== '') sections.set(visible(title), visible(text));
  }
  const withoutTexts = ({ instructions, files, ...skill }: Skill): object => ({
    ...skill,
    instructions: take(`Skill ${skill.name}`, instructions),
    files: files?.map(({ path, text }) => ({ path, text: take(`Skill ${skill.name}: ${path}`, text) })),
  });
  const { instructions, skills, workflow, context } = definition;
  const rest = {
    ...definition,
    instructions: take('Instructions', instructions),
    skills: skills?.map(withoutTexts),
    workflow: workflow?.map((stage) => ({
      ...stage,
      instructions: take(`Stage ${stage.name}`, stage.instructions),
      skill: stage.skill && withoutTexts(stage.skill),
    })),
    context: context?.map((source) =>
      source.kind === 'file' ? { ...source, text: take(`File ${source.file}`, source.text) } : source,
    ),
  };
  return sections.set('Settings', asJson(rest));
}
