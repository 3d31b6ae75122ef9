// From a folder without errors to the pinned form. Lists whose order means nothing are sorted, so that moving
// or renaming a YAML file changes no version.
import type { BudgetSpec, Bundle, Definition, ModelConfig, ToolGrant, ToolSpec } from '@belay/contracts';
import type { z } from 'zod';
import { pathInside } from './files/layout.ts';
import type { Folder, WrittenTool } from './folder.ts';
import { compareText } from './report.ts';
import type { agentSchema, grantSchema } from './schemas/agent.ts';
import type { modelSchema } from './schemas/settings.ts';

interface Parts {
  readonly models: ReadonlyMap<string, ModelConfig>;
  readonly budgets: ReadonlyMap<string, BudgetSpec>;
  readonly tools: ReadonlyMap<string, ToolSpec>;
}

export function compile(folder: Folder): Bundle {
  const settings = checked(folder.settings.parsed);
  const budgets = Object.entries(settings.budgets ?? {}).map(([name, budget]) => ({ name, ...budget }));
  const parts: Parts = {
    models: byName(
      Object.entries(settings.models ?? {}).map(([name, model]) => compileModel(name, model, folder.dir)),
    ),
    budgets: byName(budgets),
    tools: byName(folder.tools.map(compileTool)),
  };
  const bundle: Bundle = {
    definitions: sorted(folder.agents.map(({ parsed }) => compileAgent(checked(parsed), parts))),
    budgets: sorted(budgets),
    alerts: (settings.alerts ?? []).map(({ on, webhook }) => ({
      on: [...new Set(on)].toSorted(compareText),
      webhook,
    })),
  };
  // Drops undefined fields, and leaves nothing shared between definitions.
  return JSON.parse(JSON.stringify(bundle));
}

export function compileModel(name: string, written: z.output<typeof modelSchema>, dir: string): ModelConfig {
  const { model, params, timeout, retry, standIn, ...rest } = written;
  return {
    name,
    model: model ?? '',
    ...rest,
    params: params ?? {},
    timeoutMs: timeout,
    attempts: retry.attempts,
    standIn: standIn === undefined ? undefined : pathInside(dir, standIn),
  };
}

function compileTool(tool: WrittenTool): ToolSpec {
  const { name, description, scope, effect, input, timeout, retry, pool, failedWhen, fallback, reconcile } =
    checked(tool.parsed);
  return {
    name,
    description,
    scope: scope ?? `tools:${name}`,
    effect,
    input: input && Object.keys(input).length > 0 ? input : { type: 'object', properties: {} },
    connection: compileConnection(tool),
    timeoutMs: timeout,
    attempts: retry.attempts,
    pool,
    failedWhen,
    fallback,
    reconcile: reconcile && { ...reconcile, args: reconcile.args ?? {} },
  };
}

function compileConnection(tool: WrittenTool): ToolSpec['connection'] {
  if (tool.form === 'code') return { kind: 'code', file: tool.site.file };
  const { method, url, headers } = checked(tool.parsed).http;
  return { kind: 'http', method, url, headers: headers ?? {} };
}

function compileAgent(agent: z.output<typeof agentSchema>, parts: Parts): Definition {
  const { name, description, driver, autonomy, timezone, instructions, approvals } = agent;
  const { timeout, ...loop } = agent.loop;
  const model: Definition['model'] = typeof agent.model === 'string' ? { use: agent.model } : agent.model;
  const grants = (agent.tools ?? []).map((entry) =>
    compileGrant(typeof entry === 'string' ? { name: entry } : entry, parts),
  );
  const budgets = [model.budget, ...grants.flatMap(({ spend }) => spend.map(({ budget }) => budget))];
  return {
    name,
    description,
    driver,
    autonomy,
    timezone,
    instructions,
    model,
    grants,
    approvals: { expiresInMs: approvals.expiresIn, separate: approvals.separate },
    loop: { ...loop, timeoutMs: timeout },
    models: pick(parts.models, [model.use]),
    tools: pick(parts.tools, toolsReached(grants, parts)),
    budgets: pick(parts.budgets, budgets),
  };
}

function compileGrant(grant: z.output<typeof grantSchema>, { tools }: Parts): ToolGrant {
  return {
    name: grant.name,
    authority: grant.authority ?? (checked(tools.get(grant.name)).effect === 'read' ? 'auto' : 'review'),
    bind: grant.bind ?? {},
    lookup: (grant.lookup ?? []).map((lookup) => ({ ...lookup, args: lookup.args ?? {} })),
    rules: (grant.rules ?? []).map(({ when, then, reason }) => ({
      when,
      outcome: then,
      reason: reason || `matched the rule ${when}`,
    })),
    spend: grant.spend ?? [],
  };
}

function toolsReached(grants: readonly ToolGrant[], { tools }: Parts): Set<string> {
  const names = new Set(grants.flatMap(({ name, lookup }) => [name, ...lookup.map(({ tool }) => tool)]));
  for (const name of names) {
    const { fallback, reconcile } = checked(tools.get(name));
    if (fallback !== undefined) names.add(fallback);
    if (reconcile) names.add(reconcile.tool);
  }
  return names;
}

function pick<Item extends { name: string }>(
  items: ReadonlyMap<string, Item>,
  names: Iterable<string | undefined>,
): Item[] {
  return sorted(
    [...new Set(names)].flatMap((name) => (name === undefined ? [] : [checked(items.get(name))])),
  );
}

function byName<Item extends { name: string }>(items: readonly Item[]): Map<string, Item> {
  return new Map(items.map((item) => [item.name, item]));
}

function sorted<Item extends { name: string }>(items: readonly Item[]): Item[] {
  return items.toSorted((a, b) => compareText(a.name, b.name));
}

function checked<Value>(value: Value | undefined): Value {
  if (value === undefined) throw new Error('A folder with an unreported mistake reached the compiler.');
  return value;
}
