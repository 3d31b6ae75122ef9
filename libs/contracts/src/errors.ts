import { z } from 'zod';

/** A mistake that the user can mend. Its message is one sentence, shown without a stack trace. */
export class UserError extends Error {
  override readonly name: string = 'UserError';
}

const refusalCode = z.enum([
  'invalid',
  'unprocessable',
  'not_found',
  'gone',
  'conflict',
  'forbidden',
  'overloaded',
  'unavailable',
  'internal',
]);
export type RefusalCode = z.infer<typeof refusalCode>;

/**
 * What to do about a refusal. `stale`: things have moved on, so drop the request. `rejected`: it can never be taken.
 * `unavailable`: send it again. `internal`: Belay itself is at fault, and the request may have taken effect.
 */
export type RefusalKind = 'stale' | 'rejected' | 'unavailable' | 'internal';

const KIND_OF_CODE: Readonly<Record<RefusalCode, RefusalKind>> = {
  conflict: 'stale',
  gone: 'stale',
  invalid: 'rejected',
  unprocessable: 'rejected',
  not_found: 'rejected',
  forbidden: 'rejected',
  overloaded: 'unavailable',
  unavailable: 'unavailable',
  internal: 'internal',
};

/** `retryable` is on the wire for workers that have not been upgraded yet. Ask `refusalKind` instead. */
export const refusal = z.object({
  code: refusalCode,
  message: z.string(),
  retryable: z.boolean(),
  /** For an erased run: the turn before it, so that whoever reads its conversation can go on. */
  after: z.string().optional(),
});
export type Refusal = z.infer<typeof refusal>;

export function refuse(code: RefusalCode, message: string): Refusal {
  return { code, message, retryable: KIND_OF_CODE[code] === 'unavailable' };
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

/** Undefined for an error that is no refusal. */
export function refusalKind(error: unknown): RefusalKind | undefined {
  return error instanceof RefusedError ? KIND_OF_CODE[error.refusal.code] : undefined;
}

/** Whether the request itself was refused, so that sending it again cannot help. */
export function isFinalRefusal(error: unknown): error is RefusedError {
  const kind = refusalKind(error);
  return kind === 'stale' || kind === 'rejected';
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
