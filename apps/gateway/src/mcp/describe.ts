// `belay_describe`: the policy of a key's tools. It names fields one by one, so no connection setting can slip in.
import { formatDuration, type JsonObject, type ToolGrant } from '@belay/contracts';
import { toolOf } from '@belay/core';
import { keyOf, standingAuthority } from '@belay/policy';
import type { LedgerClient } from '@belay/service';
import type { Exchange } from './calls.ts';
import { actionsOf } from './catalogue.ts';

type Spend = ToolGrant['spend'][number];

export async function describeSurface(exchange: Exchange, ledger: LedgerClient): Promise<JsonObject> {
  const { definition, version } = exchange.pinned;
  const offered = new Set(actionsOf(exchange).map(({ name }) => name));
  const actions: JsonObject[] = [];
  for (const grant of definition.grants.filter(({ name }) => offered.has(name))) {
    const tool = toolOf(definition, grant.name);
    const budgets = grant.spend.map((spend) => describeSpend(spend, exchange.caller.actor.name, ledger));
    actions.push({
      name: tool.name,
      effect: tool.effect,
      authority: standingAuthority(definition.autonomy, grant, tool).result === 'allowed' ? 'auto' : 'review',
      rules: grant.rules.map(({ when, outcome, reason, by, quorum }) => ({
        when,
        outcome,
        reason,
        ...(by !== undefined && { by }),
        ...(quorum !== undefined && { quorum }),
      })),
      budgets: await Promise.all(budgets),
    });
  }
  return {
    definition: definition.name,
    definitionVersion: version,
    approvalsExpireIn: formatDuration(definition.approvals.expiresInMs),
    actions,
  };
}

/** `remaining` is null where the budget's key depends on the call. */
async function describeSpend(spend: Spend, requester: string, ledger: LedgerClient): Promise<JsonObject> {
  const key = spend.key === undefined ? '' : keyBeforeCall(spend.key, requester);
  const query = { name: spend.budget, key: key ?? '', order: 'key', limit: 1 } as const;
  const [use] = (await ledger.ask('list_budgets', query)).budgets;
  return {
    budget: spend.budget,
    amount: spend.amount,
    key: spend.key ?? null,
    limit: use?.limit ?? null,
    per: use?.per ?? null,
    remaining: key === undefined ? null : (use?.remaining ?? null),
  };
}

function keyBeforeCall(source: string, requester: string): string | undefined {
  try {
    return keyOf(source, { run: { requester } });
  } catch {
    return undefined;
  }
}
