import type { Path } from '../report.ts';

/**
 * Parts of the public interface that this release refuses by name. `*` is any key or index, and `=` names one
 * value of a field. An entry is consulted only for what the schemas reject.
 */
const NOT_BUILT = {
  settings: [],
  tool: [],
  agent: [],
  skill: [],
  projection: [],
} as const;

export type FileKind = keyof typeof NOT_BUILT;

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
