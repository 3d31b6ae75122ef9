// The answer to a call, as the model reads it.
import type { AttachmentRef, Json } from '@belay/contracts';
import { isOpen, pendingApprovalOf, type Call, type CallStatus } from './state.ts';

/** A call still open at the end may have acted. Later runs of the thread must read that. */
export function answerAtEnd(call: Call): Call {
  if (!isOpen(call)) return call;
  const text = 'Error: The run ended before this call was answered. It is unknown whether it took effect.';
  return answer(call, 'unknown', null, text, { approvalId: pendingApprovalOf(call) });
}

interface Extras {
  readonly attachments?: readonly AttachmentRef[] | undefined;
  /** The body holds a tool's words, and not only Belay's. */
  readonly isData?: boolean;
  readonly inDoubt?: true;
  readonly approvalId?: string | undefined;
}

export function answer(
  call: Call,
  status: CallStatus,
  result: Json,
  body: string,
  { attachments, isData, ...doubt }: Extras = {},
): Call {
  const text = [...call.notices.map((notice) => `[${notice}]`), body].join('\n');
  // The notice of a fallback quotes the error of the tool that failed.
  const dataFrom = call.isFallback ? 0 : text.length - body.length;
  const message = {
    role: 'tool',
    callId: call.callId,
    tool: call.tool,
    ok: status === 'ok',
    text,
    ...((isData === true || call.isFallback) && { dataFrom }),
    ...(attachments && { attachments }),
  } as const;
  return { ...call, phase: { is: 'answered', status, result, message, ...doubt } };
}
