import type { Definition, ToolGrant, ToolSpec } from '@belay/contracts';

type Authority = ToolGrant['authority'];

export interface InEffect {
  /** What every call meets before any rule is read. A call may need both a confirmation and a review. */
  readonly authorities: readonly Authority[];
  /** Set where that is not what the tool's own `authority` says. */
  readonly because?: string;
}

/** The guard's `standingAuthority`, which a page cannot load. A spec keeps the two alike. */
export function authorityInEffect(
  autonomy: Definition['autonomy'],
  authority: Authority,
  effect: ToolSpec['effect'] | undefined,
): InEffect {
  if (effect === 'read' || autonomy === 'act' || authority === 'forbidden')
    return { authorities: [authority] };
  if (autonomy === 'observe')
    return { authorities: ['forbidden'], because: 'This agent may only read (autonomy: observe).' };
  if (authority === 'review') return { authorities: [authority] };
  return {
    authorities: authority === 'confirm' ? ['confirm', 'review'] : ['review'],
    because: 'Every write of this agent needs review (autonomy: propose).',
  };
}
