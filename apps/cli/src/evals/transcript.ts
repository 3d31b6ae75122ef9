// A conversation as the judge and the customer are told of it.
import { asData, asText, shorten } from '@belay/contracts';
import { allCalls, findCall, standingOf, type Call, type RunState } from '@belay/core';

export interface Line {
  readonly kind: 'customer' | 'agent' | 'call';
  readonly text: string;
}

const RESULT_LENGTH = 4000;

function callLine(call: Call): Line {
  const { status, result } = standingOf(call, false);
  const shown = result === null ? '' : `: ${shorten(asText(result), RESULT_LENGTH)}`;
  return { kind: 'call', text: `${call.tool} ${JSON.stringify(call.judgedArgs)}\n${status}${shown}` };
}

function linesOf(turn: RunState): Line[] {
  if (turn.pinned.definition.driver === 'mcp_external') return allCalls(turn).map(callLine);
  const asked: Line[] = turn.origin.resultOf ? [] : [{ kind: 'customer', text: turn.intent }];
  const replies = turn.messages.filter((message) => message.role === 'assistant');
  return asked.concat(
    replies.flatMap(({ text, calls }) => [
      ...(text.trim() === '' ? [] : [{ kind: 'agent', text } as const]),
      ...calls.flatMap(({ callId }) => findCall(turn, callId) ?? []).map(callLine),
    ]),
  );
}

export function transcriptOf(turns: readonly RunState[]): Line[] {
  return turns.flatMap(linesOf);
}

/** Each line is an element of its own, so that no speaker can write another's part. */
export function formatTranscript(lines: readonly Line[]): string {
  return lines.map(({ kind, text }) => asData('transcript', kind, text)).join('\n');
}
