import type { Definition, Stage } from '@belay/contracts';
import { DATA_NOTICE } from './grounding.ts';
import { describeSkills, skillsOf } from './skills.ts';

/** Unless the instructions have templates, all runs of a version share it in a provider's cache. */
export function systemOf(definition: Definition, stage: Stage | undefined): string {
  const { instructions, context, memory, verify, workflow, output } = definition;
  const parts = [
    instructions,
    ...describeSkills(skillsOf(definition, stage)),
    (context ?? memory ?? verify ?? workflow ?? definition.background) && DATA_NOTICE,
    output && `Your final answer must be JSON alone, and fit this JSON Schema:\n${JSON.stringify(output)}`,
    stage &&
      `# Current stage: ${stage.name}\n\nWork on this stage only. When it is done, answer without calling a tool.`,
    stage?.instructions,
  ];
  return parts.filter(Boolean).join('\n\n');
}
