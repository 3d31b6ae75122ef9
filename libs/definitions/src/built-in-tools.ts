import { READ_SKILL, WITHDRAW } from '@belay/contracts';
import type { Folder, WrittenAgent, WrittenTool } from './folder.ts';
import { memoryToolsOf } from './memory-tools.ts';
import { skillToolOf } from './skills.ts';
import { withdrawToolOf } from './withdraw-tool.ts';

/** The tools that an agent has without listing them, by name. It may list one to give it rules. */
export function builtInToolsOf(agent: WrittenAgent, skills: Folder['skills']): Map<string, WrittenTool> {
  const tools = memoryToolsOf(agent);
  const withdraw = withdrawToolOf(agent);
  if (withdraw) tools.set(WITHDRAW, withdraw);
  const reader = skillToolOf(agent, skills);
  return reader ? tools.set(READ_SKILL, reader) : tools;
}
