// What an answer or an error proves about a call.
import { isDeepStrictEqual } from 'node:util';
import { asText, jsonIn, LIMITS, parseJson, type ToolOutcome } from '@belay/contracts';
import {
  InsufficientScopeError,
  ProtocolError,
  ProtocolErrorCode,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
  type CallToolResult,
} from '@modelcontextprotocol/client';
import { failed, TOO_LARGE } from '../attempt.ts';
import { toResult } from '../code/result.ts';
import { mayHaveActed } from '../http/outcome.ts';
import { detach } from './binary-blocks.ts';
import { describeFailure } from './session.ts';
import { structuredOf } from './structured.ts';
import { UndeliveredError } from './undelivered.ts';

const HEADER_MISMATCH = -32020;
const WRONG_REVISION: number = ProtocolErrorCode.UnsupportedProtocolVersion;
/** A server gives these before it runs a tool. */
const REFUSALS = new Set<number>([
  ProtocolErrorCode.ParseError,
  ProtocolErrorCode.InvalidRequest,
  ProtocolErrorCode.MethodNotFound,
  ProtocolErrorCode.InvalidParams,
  ProtocolErrorCode.MissingRequiredClientCapability,
  WRONG_REVISION,
  HEADER_MISMATCH,
]);

export function outcomeOfResult(toolName: string, result: CallToolResult): ToolOutcome {
  const { content, isError } = result;
  const structured = structuredOf(result);
  const texts = content.flatMap((block) => (block.type === 'text' ? [block.text] : []));
  const { blocks, attachments } = detach(content);
  const plain = texts.length === content.length ? texts.join('\n') : blocks;
  const value = toResult(structured ?? plain);
  if (!isError)
    return {
      status: 'ok',
      result: value,
      ...(structured !== undefined && textBeside(structured, texts)),
      ...(attachments.length > 0 && { attachments }),
    };
  // A server reports whatever its tool threw in this way, even after the tool has acted.
  const error = texts.join('\n') || asText(value) || `${toolName} failed, and gave no reason.`;
  return { status: 'unknown', error, result: value };
}

/** Servers repeat structured content as text: whole, or the one value that it wraps, or that value's items. */
function textBeside(structured: unknown, texts: readonly string[]): { text?: string } {
  const values: unknown[] = typeof structured === 'object' ? Object.values(structured ?? {}) : [];
  const wrapped = values.length === 1 ? values[0] : structured;
  const isAmong = (text: string, copies: readonly unknown[]): boolean => {
    const parsed = jsonIn(text, parseJson);
    return copies.some((copy) => copy === text || isDeepStrictEqual(copy, parsed));
  };
  const items: unknown[] = Array.isArray(wrapped) ? wrapped : [];
  const text = texts
    .filter((it, index) => !isAmong(it, [structured, wrapped, items[index] ?? null]))
    .join('\n');
  if (text.trim() === '') return {};
  return { text: Buffer.byteLength(JSON.stringify(text)) > LIMITS.toolResultBytes ? TOO_LARGE : text };
}

/** Whether no tool got the call because of the connection, so that a new one may do better. */
export function needsNewConnection(error: unknown): boolean {
  // The protocol answers an expired session with 404. Many servers use 400.
  if (error instanceof SdkHttpError) return error.status === 404 || error.status === 400;
  if (error instanceof ProtocolError) return error.code === WRONG_REVISION;
  return error instanceof UndeliveredError;
}

export function outcomeOfUnsent(toolName: string, error: unknown): ToolOutcome {
  const isLasting =
    error instanceof SdkHttpError && error.status !== 429 && !mayHaveActed(error.status, 'GET');
  return failed(`The MCP server of ${toolName} could not be reached: ${describeFailure(error)}`, !isLasting);
}

/** `loss` says why the connection is gone, if it is. */
export function outcomeOfError(toolName: string, error: unknown, loss: string | undefined): ToolOutcome {
  if (error instanceof UndeliveredError) return outcomeOfUnsent(toolName, error);
  const refusal = `The MCP server refused ${toolName}: ${describeFailure(error)}`;
  if (error instanceof SdkHttpError && !mayHaveActed(error.status, 'POST'))
    return failed(refusal, error.status === 429);
  if (error instanceof InsufficientScopeError || (error instanceof ProtocolError && REFUSALS.has(error.code)))
    return failed(refusal);
  const cause = asksForInput(error)
    ? 'the server asked for more input, which Belay does not give'
    : (loss ?? describeFailure(error));
  return { status: 'unknown', error: `${toolName} was sent to its MCP server, but gave no result: ${cause}` };
}

function asksForInput(error: unknown): boolean {
  return error instanceof SdkError && error.code === SdkErrorCode.UnsupportedResultType;
}
