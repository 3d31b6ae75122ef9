// Before revision 2026-07-28 `structuredContent` had to be an object, and the SDK refuses a whole result over one
// that is not. The tool has acted by then, so the value travels past the SDK in a field that it does not check.
import { isJsonObject } from '@belay/contracts';
import { isJSONRPCResultResponse, type CallToolResult, type Transport } from '@modelcontextprotocol/client';

const CARRIED = 'belay/structuredContent';

export function carryStructured(transport: Transport): void {
  const deliver = transport.onmessage;
  // oxlint-disable-next-line unicorn/prefer-add-event-listener -- a transport is no EventTarget
  transport.onmessage = (message, extra): void => {
    if (!isJSONRPCResultResponse(message)) return deliver?.(message, extra);
    const { structuredContent, ...rest } = message.result;
    if (structuredContent === undefined || isJsonObject(structuredContent)) return deliver?.(message, extra);
    deliver?.({ ...message, result: { content: [], ...rest, [CARRIED]: structuredContent } }, extra);
  };
}

/** Undefined where there is none. Servers write null for that too. */
export function structuredOf(result: CallToolResult): unknown {
  return result.structuredContent ?? result[CARRIED] ?? undefined;
}
