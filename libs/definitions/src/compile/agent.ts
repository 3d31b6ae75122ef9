import {
  namedReadsOf,
  READ_SKILL,
  WITHDRAW,
  type Check,
  type ContextSource,
  type Definition,
  type Stage,
  type ToolGrant,
  type ToolSpec,
  type Trigger,
  type Workspace,
} from '@belay/contracts';
import type { z } from 'zod';
import { builtInToolsOf } from '../built-in-tools.ts';
import { pathInside, workspacePath, workspaceSource } from '../files/layout.ts';
import type { WrittenAgent } from '../folder.ts';
import { expandWildcards, namesCovered } from '../mcp/wildcards.ts';
import { compareText } from '../report.ts';
import type { agentSchema, grantSchema } from '../schemas/agent.ts';
import type { sourceSchema } from '../schemas/context.ts';
import type { triggerSchema } from '../schemas/trigger.ts';
import type { checkSchema, stageSchema } from '../schemas/workflow.ts';
import { listedSkillsOf } from '../skills.ts';
import { compileGrounded } from './grounded.ts';
import { nameAll } from './names.ts';
import { byName, checked, type Parts, pick, unlessEmpty, withArgs } from './parts.ts';
import { pinPolicies, type Policy, withPolicies } from './policies.ts';
import { compileTool } from './tool.ts';

type Agent = z.output<typeof agentSchema>;
type WrittenCheck = z.output<typeof checkSchema>;
type OwnFields = Omit<Definition, 'models' | 'tools' | 'budgets' | 'skills' | 'workspace'>;

const DEFAULT_INTENTS = {
  schedule: 'Do your scheduled work.',
  subject: 'Handle the message in your input.',
  item: 'Handle this item: {{ item }}',
};

export function compileAgent(written: WrittenAgent, parts: Parts): Definition {
  const agent = checked(written.parsed);
  const builtIn = [...builtInToolsOf(written, parts.skills).values()].map(compileTool);
  const available = builtIn.length > 0 ? byName([...parts.tools.values(), ...builtIn]) : parts.tools;
  const policies = written.policies.map(({ parsed }) => checked(parsed));
  const own = compileOwn(
    agent,
    compileGrants(agent, builtIn, policies, { ...parts, tools: available }),
    parts,
  );
  const { model, grants } = own;
  const tools = pick(available, toolsReached(own, available));
  const runsCommands = tools.some(({ connection }) => connection.kind === 'command');
  return {
    ...own,
    policies: pinPolicies(policies),
    skills: unlessEmpty(listedSkillsOf(written, parts.skills)),
    workspace: agent.workspace || runsCommands ? compileWorkspace(agent.workspace, parts.dir) : undefined,
    models: pick(parts.models, [
      model.use,
      ...(model.fallback ?? []),
      ...(model.routes ?? []).map(({ use }) => use),
    ]),
    tools,
    budgets: pick(parts.budgets, [
      model.budget,
      ...grants.flatMap(({ spend }) => spend.map(({ budget }) => budget)),
    ]),
  };
}

function compileOwn(agent: Agent, grants: ToolGrant[], parts: Parts): OwnFields {
  const { name, description, driver, autonomy, timezone, instructions, model, input, memory, approvals } =
    agent;
  const { timeout, ...loop } = agent.loop;
  const { privacy } = agent;
  return {
    name,
    description,
    driver,
    autonomy,
    timezone,
    instructions,
    model: driver === 'mcp_external' ? {} : compileModelChoice(model),
    triggers: unlessEmpty(agent.triggers)?.map(compileTrigger),
    concurrency: agent.concurrency,
    input: input && Object.keys(input).length > 0 ? input : undefined,
    output: agent.output ?? undefined,
    context: unlessEmpty(agent.context?.flatMap((source) => compileSource(source, parts) ?? [])),
    ...compileWorkflow(agent, grants, parts),
    memory: memory && {
      key: memory.key,
      ...(memory.shared && { shared: true }),
      maxItems: memory.maxItems,
      ttlMs: memory.ttl,
    },
    thread: agent.thread?.key === undefined ? undefined : { key: agent.thread.key },
    background: agent.thread?.background || undefined,
    privacy: privacy && {
      subject: privacy.subject,
      retainMs: privacy.retain,
      mask: unlessEmpty(privacy.mask),
    },
    rollout: agent.rollout && {
      watch: agent.rollout.watch.map((it) =>
        typeof it === 'string' ? it : { outcome: it.outcome, withinMs: it.within },
      ),
    },
    undoOn: unlessEmpty(agent.undoOn),
    grants,
    approvals: {
      expiresInMs: approvals.expiresIn,
      separate: approvals.separate,
      edit: approvals.edit === true ? undefined : approvals.edit || [],
    },
    loop: { ...loop, timeoutMs: timeout },
  };
}

function compileModelChoice(model: Agent['model']): Definition['model'] {
  if (typeof model === 'string') return { use: model };
  return { ...model, fallback: unlessEmpty(model.fallback), routes: unlessEmpty(model.routes) };
}

function compileGrants(
  agent: Agent,
  builtIn: readonly ToolSpec[],
  policies: readonly Policy[],
  { tools, servers }: Parts,
): ToolGrant[] {
  if (agent.driver === 'one_shot') return [];
  const written = (agent.tools ?? []).map((entry) => (typeof entry === 'string' ? { name: entry } : entry));
  const names = written.map(({ name }) => name);
  const listed = written.flatMap((grant) =>
    namesCovered(grant.name, names, servers).map((name) => ({ ...grant, name })),
  );
  const added = builtIn.filter(({ name }) => !listed.some((grant) => grant.name === name));
  return [...listed, ...added.map(({ name }) => ({ name }))].map((grant) => {
    const compile = (entry: z.output<typeof grantSchema>): ToolGrant => ({
      ...compileGrant(entry, checked(tools.get(grant.name)), agent),
      grounded: compileGrounded(entry, tools),
    });
    return withPolicies(compile(grant), policies, servers, compile);
  });
}

function compileGrant(
  grant: z.output<typeof grantSchema>,
  { effect, connection }: ToolSpec,
  { memory }: Agent,
): ToolGrant {
  // A shared note reaches every later prompt, so one caller's text could steer them all.
  const isHarmless = effect === 'read' || (connection.kind === 'memory' && !memory?.shared);
  return {
    name: grant.name,
    authority: grant.authority ?? (isHarmless ? 'auto' : 'review'),
    bind: grant.bind ?? {},
    lookup: (grant.lookup ?? []).map(withArgs),
    rules: (grant.rules ?? []).map(({ when, then, reason, by, quorum }) => ({
      when,
      outcome: then,
      reason: reason || `matched the rule ${when}`,
      by,
      quorum: quorum === 1 ? undefined : quorum,
    })),
    spend: grant.spend ?? [],
    ends: grant.ends,
  };
}

/** Undefined for an optional file that is missing. */
function compileSource(source: z.output<typeof sourceSchema>, parts: Parts): ContextSource | undefined {
  const { tool, args, file, refresh, ...options } = source;
  if (tool !== undefined)
    return {
      kind: 'tool',
      ...options,
      ...withArgs({ tool, args }),
      refresh: refresh === 'step' ? 'step' : 'never',
    };
  const path = checked(pathInside(parts.dir, checked(file)));
  if (options.optional && !parts.contextFiles.has(path)) return undefined;
  return { kind: 'file', ...options, file: path, text: checked(parts.contextFiles.get(path)) };
}

function compileWorkflow(
  { workflow, verify }: Agent,
  grants: readonly ToolGrant[],
  parts: Parts,
): Pick<Definition, 'workflow' | 'verify'> {
  const stageNames = nameAll(workflow ?? [], ({ skill }, index) => skill ?? `stage ${index + 1}`);
  const checkNames = nameAll(
    [...(verify ?? []), ...(workflow ?? []).flatMap((stage) => stage.verify ?? [])],
    ({ tool, expect }) => (tool === undefined ? expect : `${tool}: ${expect}`),
  );
  const compileChecks = (checks: WrittenCheck[] | null | undefined): Check[] =>
    (checks ?? []).map((check) => compileCheck(check, checked(checkNames.get(check))));
  return {
    workflow: unlessEmpty(workflow)?.map((stage) => ({
      ...compileStage(stage, grants, parts),
      name: checked(stageNames.get(stage)),
      verify: compileChecks(stage.verify),
    })),
    verify: unlessEmpty(compileChecks(verify)),
  };
}

function compileStage(
  { skill, tools, instructions, when }: z.output<typeof stageSchema>,
  grants: readonly ToolGrant[],
  parts: Parts,
): Omit<Stage, 'name' | 'verify'> {
  const isGranted = (name: string): boolean => grants.some((grant) => grant.name === name);
  // A stage narrows what the agent may do, not what it may know or take back.
  const always = [READ_SKILL, WITHDRAW].filter((name) => !parts.tools.has(name));
  return {
    instructions,
    when,
    skill: skill === undefined ? undefined : checked(parts.skills.get(skill)),
    // A list whose entries are all commented out must not widen the stage to every tool.
    tools:
      tools === undefined
        ? undefined
        : [...new Set([...expandWildcards(tools ?? [], parts.servers), ...always])].filter(isGranted),
  };
}

function compileCheck({ tool, args, ...check }: WrittenCheck, name: string): Check {
  return { ...check, name, read: tool === undefined ? undefined : withArgs({ tool, args }) };
}

function compileTrigger({
  schedule,
  subject,
  id,
  intent,
  input,
  forEach,
}: z.output<typeof triggerSchema>): Trigger {
  const cause = subject === undefined ? 'schedule' : 'subject';
  const triggered = {
    intent: intent ?? DEFAULT_INTENTS[forEach ? 'item' : cause],
    input: input ?? undefined,
    forEach: forEach && { ...withArgs(forEach), input: forEach.input ?? undefined },
  };
  if (subject !== undefined) return { kind: 'subject', subject, id, ...triggered };
  return { kind: 'schedule', schedule: checked(schedule).trim().replace(/\s+/g, ' '), ...triggered };
}

function compileWorkspace(workspace: Agent['workspace'], dir: string): Workspace {
  const { from, writable, network = false, maxMemory, maxProcesses, maxSize } = workspace ?? {};
  const paths = writable === true ? ['.'] : writable || [];
  return {
    from: from === undefined ? undefined : workspaceSource(dir, from),
    writable: [...new Set(paths.map((path) => checked(workspacePath(path))))].toSorted(compareText),
    network,
    maxMemoryBytes: maxMemory,
    maxProcesses,
    maxSizeBytes: maxSize,
  };
}

function toolsReached(own: OwnFields, tools: Parts['tools']): Set<string> {
  const names = new Set([
    ...own.grants.map(({ name }) => name),
    ...namedReadsOf(own).map(({ tool }) => tool),
  ]);
  for (const name of names) {
    const { fallback, reconcile, undo } = checked(tools.get(name));
    if (fallback !== undefined) names.add(fallback);
    if (reconcile) names.add(reconcile.tool);
    if (undo) names.add(undo.tool);
  }
  return names;
}
