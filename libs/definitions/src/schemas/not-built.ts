import type { Path } from '../report.ts';

/**
 * Parts of the public interface that this release refuses by name. `*` is any key or index, and `=` names one
 * value of a field. An entry is consulted only for what the schemas reject.
 */
const NOT_BUILT = {
  settings: ['models.*.contextWindow', 'models.*.api=responses'],
  tool: ['command', 'mcp', 'effects', 'agent', 'ref'],
  agent: [
    'triggers',
    'concurrency',
    'context',
    'skills',
    'verify',
    'workflow',
    'memory',
    'thread',
    'workspace',
    'input',
    'output',
    'tools.*.ends',
    'model.routes',
    'model.fallback',
    'driver=one_shot',
    'driver=mcp_external',
  ],
} as const;

export type FileKind = keyof typeof NOT_BUILT;

/** The fields that say how a tool is called. A tool with one of them is not also asked for another. */
export const TOOL_KINDS = ['http', 'command', 'mcp', 'agent'];

export function isNotBuilt(kind: FileKind, path: Path, value?: string): boolean {
  return NOT_BUILT[kind].some((entry) => {
    const [field = '', only] = entry.split('=');
    const steps = field.split('.');
    return (
      only === value &&
      steps.length === path.length &&
      steps.every((step, index) => step === '*' || step === path[index])
    );
  });
}
