import {
  approval,
  budgetUse,
  definition,
  halt,
  intent,
  isJsonObject,
  keyInfo,
  summary,
  turn,
} from '@belay/contracts';
import { z } from 'zod';
import { problemDocument } from '../http/problem.ts';
import { describedEvent, trajectory } from '../runs/trajectory.ts';

export type JsonSchema = z.core.JSONSchema.BaseSchema;

/** The schemas that are worth a name in a generated client. Any other is written out where it is used. */
const NAMED = {
  Approval: approval,
  BudgetUse: budgetUse,
  Definition: definition,
  Halt: halt,
  Intent: intent,
  Key: keyInfo,
  Problem: problemDocument,
  RunEvent: describedEvent,
  Summary: summary,
  Trajectory: trajectory,
  Turn: turn,
};

/** Writes zod schemas as JSON Schema, and gathers the named ones that they refer to. */
export class Components {
  readonly schemas: Record<string, JsonSchema> = {};
  readonly #names = z.registry<{ id: string }>();

  constructor() {
    for (const [id, schema] of Object.entries(NAMED)) this.#names.add(schema, { id });
  }

  /** One schema for each field of an object, and the names of those that it requires. */
  describeFields(object: z.ZodObject): JsonSchema {
    const { $defs, ...described } = z.toJSONSchema(object, {
      // As input, an answer's schema leaves room for the fields that later releases add.
      io: 'input',
      unrepresentable: 'any',
      metadata: this.#names,
      override: ({ zodSchema, jsonSchema }) => {
        Object.assign(jsonSchema, z.globalRegistry.get(zodSchema));
        if (zodSchema instanceof z.ZodCustom && zodSchema.def.fn === isJsonObject) jsonSchema.type = 'object';
      },
    });
    Object.assign(this.schemas, relocated($defs ?? {}));
    return relocated(described);
  }

  describe(schema: z.ZodType): unknown {
    // Wrapped, since zod writes out a named schema that is the root instead of referring to it.
    return this.describeFields(z.object({ schema })).properties?.['schema'];
  }
}

function relocated(schema: object): JsonSchema {
  return JSON.parse(JSON.stringify(schema).replaceAll('"#/$defs/', '"#/components/schemas/'));
}
