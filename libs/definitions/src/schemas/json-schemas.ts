// For editors. The build writes these into the package, and `belay init` copies them from there.
import { z } from 'zod';
import { agentSchema } from './agent.ts';
import { caseSchema } from './eval-case.ts';
import { policySchema } from './policy.ts';
import { settingsSchema } from './settings.ts';
import { TOOL_KINDS, toolSchema } from './tool.ts';

const link = { $schema: z.string().optional().describe('The path of this schema, for editors.') };

/** The JSON Schema of each kind of file, by the name that it ships under. */
export function jsonSchemas(): Record<string, object> {
  const tool = toolSchema
    .extend(link)
    .meta({ id: 'tool', oneOf: TOOL_KINDS.map((kind) => ({ required: [kind] })) });
  return {
    'belay.schema.json': convert(settingsSchema.extend(link), 'Belay settings'),
    'agent.schema.json': convert(agentSchema.extend(link), 'Belay agent'),
    'policy.schema.json': convert(policySchema.extend(link), 'Belay policy'),
    'eval.schema.json': convert(z.array(caseSchema), 'Belay cases'),
    'tool.schema.json': convert(z.union([tool, z.array(tool)]), 'Belay tools'),
  };
}

function convert(schema: z.ZodType, title: string): object {
  // Draft 7 is the one that editors support best. `mapping` is a custom check, and states its own type.
  return { title, ...z.toJSONSchema(schema, { io: 'input', target: 'draft-7', unrepresentable: 'any' }) };
}
