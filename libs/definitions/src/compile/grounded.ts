import type { Grounding } from '@belay/contracts';
import type { z } from 'zod';
import type { grantSchema } from '../schemas/agent.ts';
import { readSource } from '../value-sources.ts';
import { checked, unlessEmpty, type Parts } from './parts.ts';

export function compileGrounded(
  { grounded, ungrounded = 'review' }: Pick<z.output<typeof grantSchema>, 'grounded' | 'ungrounded'>,
  tools: Parts['tools'],
): Grounding[] | undefined {
  return unlessEmpty(
    Object.entries(grounded ?? {}).map(([arg, sources]) => ({
      arg,
      from: [sources].flat().map((source) => checked(readSource(source, (name) => tools.has(name)))),
      otherwise: ungrounded,
    })),
  );
}
