import { LIMITS, REDACTED, shorten, type ModelFailure } from '@belay/contracts';

/** Why an attempt failed, before it is put into words. */
export interface Problem extends Omit<ModelFailure, 'message'> {
  /** What the model did, in our own words, to follow its name: "answered 429". */
  readonly what: string;
  /** Someone else's words. They may be long, and may hold a secret. */
  readonly detail?: string;
  /** The model may have been at work, unseen, when the call ended. */
  readonly interrupted?: boolean;
}

/** A problem on its way up to `complete`, which turns it into an answer. */
export class ProblemError extends Error {
  override readonly name: string = 'ProblemError';
  readonly problem: Problem;

  constructor(problem: Problem) {
    super(problem.what);
    this.problem = problem;
  }
}

export function replyTooLarge(): ProblemError {
  const what = `sent a reply larger than the limit of ${LIMITS.modelReplyBytes / 2 ** 20} MiB`;
  return new ProblemError({ kind: 'permanent', what });
}

export function tooManyCalls(): ProblemError {
  const what = `proposed more than the limit of ${LIMITS.callsPerStep} tool calls in one step`;
  return new ProblemError({ kind: 'permanent', what });
}

/** A shorter secret, such as the key `x` that a local server ignores, also occurs inside ordinary words. */
const DISTINCTIVE_LENGTH = 8;

export function failureOf(subject: string, problem: Problem, secrets: readonly string[] = []): ModelFailure {
  const { what, detail = '', interrupted: _interrupted, ...fields } = problem;
  // Secrets go before the cut, which could otherwise leave half of one behind.
  const quoted = secrets
    .toSorted((a, b) => b.length - a.length)
    .reduce(hide, detail)
    .split(/[\r\n]+/)
    .map((line) => line.trim())
    .join(' ')
    .trim();
  const sentence = quoted === '' ? `${subject} ${what}` : `${subject} ${what}: ${quoted}`;
  const message = shorten(/[.!?]$/.test(sentence) ? sentence : `${sentence}.`, LIMITS.errorLength);
  return { ...fields, message: message.toWellFormed() };
}

function hide(text: string, secret: string): string {
  if (secret === '') return text;
  if (secret.length >= DISTINCTIVE_LENGTH) return text.replaceAll(secret, REDACTED);
  const escaped = secret.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
  return text.replace(new RegExp(`(?<![A-Za-z0-9])${escaped}(?![A-Za-z0-9])`, 'g'), REDACTED);
}
