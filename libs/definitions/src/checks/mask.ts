import { suggest } from '@belay/contracts';
import { BUILT_IN_MASKS, checkMaskPattern, MASK_NAME } from '@belay/policy';
import type { WrittenAgent } from '../folder.ts';
import type { Site } from '../report.ts';
import type { Catalog } from './catalog.ts';

export function checkMask(agent: WrittenAgent, catalog: Catalog): void {
  const site = agent.site.at('privacy', 'mask');
  for (const [index, entry] of (agent.draft.privacy?.mask ?? []).entries()) {
    if (typeof entry === 'object') checkOwnMask(entry, site.at(index));
    else if (entry !== undefined && !BUILT_IN_MASKS.includes(entry))
      site
        .at(index)
        .error(
          `There is no mask named "${entry}".`,
          suggest(entry, BUILT_IN_MASKS) ?? `Use ${BUILT_IN_MASKS.join(', ')}, or a name with a pattern.`,
        );
  }
  if (site.flawed) return;
  for (const entry of agent.draft.tools ?? []) {
    const child = catalog.tools.get((typeof entry === 'string' ? entry : entry?.name) ?? '')?.child;
    const lacking = child ? namesOf(agent).filter((name) => !namesOf(child).includes(name)) : [];
    if (lacking.length > 0)
      site.warn(
        `This agent starts ${child?.draft.name}, which does not mask ${lacking.join(', ')} in what its own tools return.`,
        'Give it the same privacy.mask.',
      );
  }
}

function checkOwnMask({ name, pattern }: { name?: string; pattern?: string }, site: Site): void {
  if (name !== undefined && BUILT_IN_MASKS.includes(name))
    site.at('name').error(`"${name}" is the name of a built-in mask.`, 'Give the pattern another name.');
  else if (name !== undefined && !MASK_NAME.test(name))
    site
      .at('name')
      .error(`"${name}" cannot name a mask.`, 'Use up to 32 of a-z, 0-9 and _, starting with a letter.');
  const problem = pattern === undefined ? undefined : checkMaskPattern(pattern);
  if (problem)
    site
      .at('pattern')
      .error(
        `This pattern cannot be used: ${problem}.`,
        'Patterns are RE2, with no lookaround or backreferences.',
      );
}

function namesOf({ draft }: WrittenAgent): string[] {
  return (draft.privacy?.mask ?? []).flatMap((it) => (typeof it === 'string' ? it : (it?.name ?? [])));
}
