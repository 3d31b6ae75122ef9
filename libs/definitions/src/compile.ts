// From a folder without errors to the pinned form. Lists whose order means nothing are sorted, so that moving
// or renaming a YAML file changes no version.
import type { Bundle, ModelConfig } from '@belay/contracts';
import type { z } from 'zod';
import type { Catalog } from './checks/catalog.ts';
import { compileAgent } from './compile/agent.ts';
import { byName, checked, type Parts, sorted } from './compile/parts.ts';
import { compileTool } from './compile/tool.ts';
import { pathInside } from './files/layout.ts';
import { compareText } from './report.ts';
import type { modelSchema } from './schemas/settings.ts';

export function compile({ folder, tools, servers }: Catalog): Bundle {
  const settings = checked(folder.settings.parsed);
  const budgets = Object.entries(settings.budgets ?? {}).map(([name, budget]) => ({ name, ...budget }));
  const roles = Object.entries(settings.roles ?? {}).map(([name, role]) => ({ name, ...role }));
  const { dir, skills, contextFiles } = folder;
  const parts: Parts = {
    dir,
    skills,
    contextFiles,
    models: byName(
      Object.entries(settings.models ?? {}).map(([name, model]) => compileModel(name, model, dir)),
    ),
    budgets: byName(budgets),
    tools: byName([...tools.values()].map(compileTool)),
    servers,
  };
  const bundle: Bundle = {
    definitions: sorted(folder.agents.map((agent) => compileAgent(agent, parts))),
    budgets: sorted(budgets),
    alerts: (settings.alerts ?? []).map(({ on, webhook }) => ({
      on: [...new Set(on)].toSorted(compareText),
      webhook,
    })),
    roles: roles.length > 0 ? sorted(roles) : undefined,
  };
  // Drops undefined fields, and leaves nothing shared between definitions.
  return JSON.parse(JSON.stringify(bundle));
}

const ATTEMPTS_BEFORE_FALLBACK = 4;

export function compileModel(name: string, written: z.output<typeof modelSchema>, dir: string): ModelConfig {
  const { model, baseUrl, headers, params, timeout, retry, standIn, ...rest } = written;
  return {
    name,
    model: model ?? '',
    baseUrl:
      baseUrl ?? (rest.api === 'anthropic' ? 'https://api.anthropic.com' : 'https://api.openai.com/v1'),
    headers: headers ?? undefined,
    ...rest,
    params: params ?? {},
    timeoutMs: timeout,
    attempts: retry.attempts ?? ATTEMPTS_BEFORE_FALLBACK,
    untilTimeout: retry.attempts === undefined || undefined,
    standIn: standIn === undefined ? undefined : pathInside(dir, standIn),
  };
}
