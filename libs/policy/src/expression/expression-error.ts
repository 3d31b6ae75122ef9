import { messageOf, shorten } from '@belay/contracts';
import { EvaluationError, ParseError, TypeError as CelTypeError } from '@marcbachmann/cel-js';

const MESSAGE_LENGTH = 400;
const QUOTE_LENGTH = 80;

/** An expression that cannot be read or has no value. The message is one short line. */
export class ExpressionError extends Error {
  override readonly name: string = 'ExpressionError';

  constructor(message: string) {
    super(shorten(message, MESSAGE_LENGTH).replace(/\s+/g, ' ').toWellFormed());
  }
}

/** Restates whatever CEL threw, quoting the part of `source` that is at fault. */
export function asExpressionError(error: unknown, source: string): ExpressionError {
  if (error instanceof ExpressionError) return error;
  if (error instanceof ParseError) {
    const place = error.range ? ` at character ${error.range.start + 1}` : '';
    return new ExpressionError(`syntax error${place}: ${error.summary}`);
  }
  if (error instanceof EvaluationError || error instanceof CelTypeError) {
    const part = error.node ? source.slice(error.node.start, error.node.end) : source;
    const summary = error.summary.replace(/dyn<(\w+)>/g, '$1');
    return new ExpressionError(`${summary}, in \`${shorten(part, QUOTE_LENGTH)}\``);
  }
  return new ExpressionError(messageOf(error));
}
