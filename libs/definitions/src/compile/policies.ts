import { hashOf, named, type Definition, type ToolGrant } from '@belay/contracts';
import type { z } from 'zod';
import type { Servers } from '../mcp/wildcards.ts';
import { toolsCovered } from '../policies.ts';
import type { policySchema } from '../schemas/policy.ts';
import { unlessEmpty } from './parts.ts';

export type Policy = z.output<typeof policySchema>;
type Entry = NonNullable<Policy['tools']>[number];

export function pinPolicies(policies: readonly Policy[]): Definition['policies'] {
  return unlessEmpty(policies.map(({ name, tools }) => ({ name, hash: hashOf(tools ?? []) })));
}

/** An agent's own grant with all that its policies say of the tool. `compile` reads an entry as it does the agent's. */
export function withPolicies(
  own: ToolGrant,
  policies: readonly Policy[],
  servers: Servers,
  compile: (entry: Entry) => ToolGrant,
): ToolGrant {
  return policies.reduceRight(
    (outer, { name, tools }) =>
      (tools ?? [])
        .filter((entry) => toolsCovered(entry, servers).includes(own.name))
        .reduceRight((grant, entry) => tighten(grant, compile(entry), name), outer),
    own,
  );
}

/** It only adds. The checks have refused a binding or a lookup that differs from another of its name. */
function tighten(grant: ToolGrant, added: ToolGrant, policy: string): ToolGrant {
  const marked = <Part extends object>(parts: readonly Part[]): Part[] =>
    parts.map((it) => ({ ...it, policy }));
  const bound = Object.keys(added.bind).filter((name) => !Object.hasOwn(grant.bind, name));
  // One payment that two files speak of is not two payments.
  const isNew = ({ budget, amount, key }: ToolGrant['spend'][number]): boolean =>
    !grant.spend.some((it) => it.budget === budget && it.amount === amount && it.key === key);
  return {
    ...grant,
    bind: { ...added.bind, ...grant.bind },
    ...(bound.length > 0 && {
      boundBy: { ...grant.boundBy, ...Object.fromEntries(bound.map((name) => [name, policy])) },
    }),
    lookup: [...grant.lookup, ...marked(added.lookup.filter(({ name }) => !named(grant.lookup, name)))],
    // A verdict names the first rule that matches, and so the policy wherever one has a say.
    rules: [...marked(added.rules), ...grant.rules],
    grounded: unlessEmpty([...marked(added.grounded ?? []), ...(grant.grounded ?? [])]),
    spend: [...grant.spend, ...marked(added.spend.filter(isNew))],
  };
}
