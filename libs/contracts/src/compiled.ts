import { z } from 'zod';

const known = new WeakMap<z.ZodType, z.ZodType>();

/** The same schema as generated code, for those that every step of every run passes. Made at first use. */
export function compiled<Schema extends z.ZodType>(schema: Schema): Schema {
  let made = known.get(schema);
  if (made === undefined) known.set(schema, (made = z.compile(schema)));
  // oxlint-disable-next-line no-unsafe-type-assertion -- each entry is the compiled form of its key
  return made as Schema;
}
