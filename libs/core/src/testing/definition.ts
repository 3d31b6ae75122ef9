import {
  definition as definitionSchema,
  hashOf,
  type Check,
  type ContextSource,
  type Definition,
  type DefinitionVersion,
  type Stage,
  type ToolGrant,
  type ToolSpec,
} from '@belay/contracts';

/** `grant: null` leaves the tool out of the agent's own list, as one that only serves as a fallback. */
export type ToolSketch = Partial<ToolSpec> & { grant?: Partial<ToolGrant> | null };

export interface Sketch extends Partial<Omit<Definition, 'tools' | 'loop'>> {
  tools?: Record<string, ToolSketch>;
  loop?: Partial<Definition['loop']>;
}

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;

/** One tool for each effect. */
const SHOP_TOOLS = {
  look: { effect: 'read' },
  upsert: { effect: 'idempotent' },
  pay: { effect: 'write' },
} satisfies Record<string, ToolSketch>;

/** A tool that starts a child run of `helper`. */
export const AGENT_TOOL = {
  connection: { kind: 'agent', definition: 'helper' },
  attempts: 1,
  timeoutMs: HOUR,
} satisfies ToolSketch;

export function source(name: string, fields: Partial<ContextSource & { kind: 'tool' }> = {}): ContextSource {
  return {
    kind: 'tool',
    name,
    tool: 'look',
    args: {},
    optional: false,
    maxTokens: 8000,
    refresh: 'never',
    ...fields,
  };
}

export function check(name: string, fields: Partial<Check> = {}): Check {
  return {
    name,
    read: { tool: 'look', args: {} },
    expect: 'result.fine',
    at: 'end',
    onFail: 'continue',
    ...fields,
  };
}

export function stage(name: string, fields: Partial<Stage> = {}): Stage {
  return { name, instructions: `Do the ${name}.`, verify: [], ...fields };
}

const MODEL = {
  name: 'default',
  model: 'test-model',
  baseUrl: 'http://model.invalid',
  api: 'chat',
  stream: false,
  params: {},
  timeoutMs: MINUTE,
  attempts: 3,
};

/** Version 1 of the definition `shop`. Tools have authority `auto`, 10 seconds and 3 attempts unless told. */
export function pin({ tools = {}, loop, ...fields }: Sketch = {}): DefinitionVersion {
  const sketches = Object.entries<ToolSketch>({ ...SHOP_TOOLS, ...tools });
  const definition = definitionSchema.parse({
    name: 'shop',
    driver: 'loop',
    autonomy: 'act',
    timezone: 'UTC',
    instructions: 'Run the shop.',
    model: { use: 'default' },
    approvals: { expiresInMs: 24 * HOUR, separate: false },
    loop: { maxSteps: 25, maxToolCalls: 100, maxRepeats: 5, timeoutMs: 15 * MINUTE, ...loop },
    models: [MODEL],
    budgets: [],
    tools: sketches.map(([name, sketch]) => toolOf(name, sketch)),
    grants: sketches.flatMap(([name, { grant }]) => (grant === null ? [] : [grantOf(name, grant)])),
    ...fields,
  });
  const published = { publishedAt: '2026-01-01T00:00:00.000Z', publishedBy: 'admin' };
  return { version: 1, hash: hashOf(definition), ...published, definition };
}

function toolOf(name: string, { grant: _grant, ...sketch }: ToolSketch): ToolSpec {
  return {
    name,
    description: `The ${name} tool.`,
    scope: `tools:${name}`,
    effect: 'write',
    input: { type: 'object' },
    connection: { kind: 'code', file: 'tools/shop.ts' },
    timeoutMs: 10 * SECOND,
    attempts: 3,
    pool: 'default',
    ...sketch,
  };
}

function grantOf(name: string, sketch: Partial<ToolGrant> = {}): ToolGrant {
  return { name, authority: 'auto', bind: {}, lookup: [], rules: [], spend: [], ...sketch };
}
