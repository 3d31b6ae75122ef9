// What the core takes for granted about a stored version. The loader checks far more, and says where; this
// guards against bundles that were made by hand.
import type { Bundle, Check, Definition, NamedRead, ToolSpec } from './definition.ts';
import { MCP_BUILT_INS, MODEL_FIELDS } from './mcp-surface.ts';
import { subjectProblem } from './trigger-subject.ts';

export interface BundleFlaw {
  readonly path: (string | number)[];
  readonly message: string;
}

type Names = readonly { readonly name: string }[];
type Callers = Pick<Definition, 'grants' | 'context' | 'verify' | 'workflow' | 'triggers'>;

export function flawsOfBundle({ definitions, budgets }: Bundle): BundleFlaw[] {
  return [
    ...repeated('definition', definitions).map((message) => ({ path: ['definitions'], message })),
    ...repeated('budget', budgets).map((message) => ({ path: ['budgets'], message })),
    ...definitions.flatMap((definition, index) =>
      [duplicates, dangling, unsoundTools, unsoundTriggers, unsoundDriver]
        .flatMap((flaws) => flaws(definition))
        .map((message) => ({ path: ['definitions', index], message })),
    ),
  ];
}

/** The calls that a definition makes by itself, its tools' reconcilers aside. */
export function namedReadsOf(definition: Callers): NamedRead[] {
  return [
    ...definition.grants.flatMap(({ lookup }) => lookup),
    ...(definition.context ?? []).filter((source) => source.kind === 'tool'),
    ...allChecks(definition).flatMap(({ read }) => read ?? []),
    ...(definition.triggers ?? []).flatMap(({ forEach }) => forEach ?? []),
  ];
}

function allChecks({ workflow = [], verify = [] }: Callers): Check[] {
  return [...workflow.flatMap((stage) => stage.verify), ...verify];
}

function allNamedReads(definition: Definition): NamedRead[] {
  return [...namedReadsOf(definition), ...definition.tools.flatMap(({ reconcile }) => reconcile ?? [])];
}

function repeated(kind: string, items: Names = []): string[] {
  const unseen = new Set(items.map(({ name }) => name));
  return items
    .filter(({ name }) => !unseen.delete(name))
    .map(({ name }) => `the ${kind} "${name}" appears twice`);
}

function missing(kind: string, wanted: readonly (string | undefined)[], items: Names): string[] {
  const names = new Set(items.map(({ name }) => name));
  return [...new Set(wanted)]
    .filter((name) => name !== undefined && !names.has(name))
    .map((name) => `the ${kind} "${name}" is not among its ${kind}s`);
}

function duplicates(definition: Definition): string[] {
  return [
    ...repeated('model', definition.models),
    ...repeated('tool', definition.tools),
    ...repeated('budget', definition.budgets),
    ...repeated('grant', definition.grants),
    ...repeated('source', definition.context),
    ...repeated('skill', definition.skills),
    ...repeated('stage', definition.workflow),
    ...repeated('check', allChecks(definition)),
    ...definition.grants.flatMap(({ lookup }) => repeated('lookup', lookup)),
  ];
}

function dangling(definition: Definition): string[] {
  const { model, models, grants, tools, budgets, workflow = [] } = definition;
  const routed = (model.routes ?? []).map(({ use }) => use);
  const spent = grants.flatMap(({ spend }) => spend.map(({ budget }) => budget));
  const called = [
    ...grants.map(({ name }) => name),
    ...tools.flatMap(({ fallback, undo }) => [fallback, undo?.tool]),
    ...allNamedReads(definition).map(({ tool }) => tool),
  ];
  const staged = workflow.flatMap((stage) => stage.tools ?? []);
  return [
    ...missing('model', [model.use, ...(model.fallback ?? []), ...routed], models),
    ...missing('budget', [model.budget, ...spent], budgets),
    ...missing('tool', called, tools),
    ...missing('grant', staged, grants),
  ];
}

/** The kinds of tool that need only the log, so that the ledger performs them. */
export const LEDGER_KINDS: readonly string[] = ['agent', 'memory', 'skill', 'withdraw', 'wait'];

function unsoundTools(definition: Definition): string[] {
  const tools = new Map(definition.tools.map((tool) => [tool.name, tool]));
  const readers = new Set(allNamedReads(definition).map(({ tool }) => tool));
  const circular = firstOnCycle(tools);
  const flaws = circular === undefined ? [] : [`the fallbacks of the tool "${circular}" go in a circle`];
  for (const { name, effect, connection, fallback = '' } of tools.values()) {
    const { kind } = connection;
    // No guard judges a named read, so one that wrote would be an effect without a grant.
    if (readers.has(name) && (effect !== 'read' || LEDGER_KINDS.includes(kind)))
      flaws.push(`the definition itself calls "${name}", which is not a read tool that an executor runs`);
    if (kind === 'wait' && effect !== 'read') flaws.push(`the tool "${name}" waits, and so must be a read`);
    if (tools.get(fallback)?.connection.kind === 'wait') flaws.push(`the fallback of "${name}" is a wait`);
    if (kind === 'memory' && !definition.memory) flaws.push(`the tool "${name}" needs memory`);
    if (kind === 'command' && !definition.workspace) flaws.push(`the tool "${name}" needs a workspace`);
  }
  return flaws;
}

function firstOnCycle(tools: ReadonlyMap<string, ToolSpec>): string | undefined {
  /** The tool from which each was first reached. */
  const origins = new Map<string, string>();
  for (const origin of tools.keys()) {
    let name: string | undefined = origin;
    for (; name !== undefined && !origins.has(name); name = tools.get(name)?.fallback)
      origins.set(name, origin);
    if (name !== undefined && origins.get(name) === origin) return name;
  }
  return undefined;
}

function unsoundDriver(definition: Definition): string[] {
  const { driver, model, grants } = definition;
  if (driver !== 'mcp_external') return model.use === undefined ? [`driver ${driver} needs model.use`] : [];
  const builtIn: string[] = Object.values(MCP_BUILT_INS);
  return [
    ...(Object.values(model).some(Boolean) ? ['model'] : []),
    ...MODEL_FIELDS.filter((field) => definition[field] !== undefined),
    ...grants.filter(({ name }) => builtIn.includes(name)).map(({ name }) => `tool named "${name}"`),
  ].map((part) => `driver mcp_external takes no ${part}`);
}

function unsoundTriggers({ triggers = [] }: Definition): string[] {
  return triggers.flatMap((trigger) =>
    trigger.kind === 'subject' ? (subjectProblem(trigger.subject) ?? []) : [],
  );
}
