import { named, type Bundle } from '@belay/contracts';
import { mostOffers } from '@belay/core';
import type { WrittenAgent } from '../folder.ts';

const MOST_TOOLS = 128;

/** A warning, since some servers take more. It counts in the compiled agent, where wildcards are written out. */
export function checkToolCounts({ definitions }: Bundle, agents: readonly WrittenAgent[]): void {
  for (const { draft, site } of agents) {
    const definition = named(definitions, draft.name ?? '');
    const count = definition?.driver === 'loop' ? mostOffers(definition) : 0;
    if (count <= MOST_TOOLS) continue;
    site
      .at('tools')
      .warn(
        `The model is offered ${count} tools at once, and OpenAI and others refuse more than ${MOST_TOOLS}.`,
        'List fewer, give each stage of a workflow its own, or move some to a child agent.',
      );
  }
}
