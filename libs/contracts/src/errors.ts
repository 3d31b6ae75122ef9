import { z } from 'zod';

/** A mistake that the user can mend. Its message is one sentence, shown without a stack trace. */
export class UserError extends Error {
  override readonly name: string = 'UserError';
}

const refusalCode = z.enum(['invalid', 'not_found', 'conflict', 'forbidden', 'overloaded', 'unavailable']);
export type RefusalCode = z.infer<typeof refusalCode>;

export const refusal = z.object({ code: refusalCode, message: z.string(), retryable: z.boolean() });
export type Refusal = z.infer<typeof refusal>;

export function refuse(code: RefusalCode, message: string): Refusal {
  return { code, message, retryable: code === 'overloaded' || code === 'unavailable' };
}

/** A refusal on its way up a call stack. */
export class RefusedError extends UserError {
  override readonly name: string = 'RefusedError';
  readonly refusal: Refusal;

  constructor(refused: Refusal) {
    super(refused.message);
    this.refusal = refused;
  }
}

/** What is wrong with a value, as one clause that names each field. */
export function describeIssues(error: z.ZodError): string {
  return error.issues
    .slice(0, 5)
    .map((issue) => (issue.path.length > 0 ? `${z.core.toDotPath(issue.path)}: ` : '') + plainly(issue))
    .join('; ');
}

/** Zod's own messages start with a label that only repeats the rest. */
function plainly({ message }: z.core.$ZodIssue): string {
  return message
    .replace(/^(Too small|Too big|Invalid option|Invalid input): /, '')
    .replace(/^expected \w+, received undefined$/, 'is missing')
    .replace(/^expected (array|string) to have >=1 \w+$/, 'must not be empty')
    .replace(
      /^(expected \w+ to \w+) ([<>]=)/,
      (_all, start, sign) => `${start} ${sign === '>=' ? 'at least' : 'at most'} `,
    );
}
