import type { Parent } from '@belay/contracts';
import { isFromChat } from '../chat/message-ids.ts';
import type { RunState } from './state.ts';

/** How the run, or its first ancestor, was asked for, unless by a plain intent. */
export function viaOf({ pinned, summary, origin }: RunState): Parent['via'] {
  if (pinned.definition.driver === 'mcp_external') return 'mcp';
  return isFromChat(summary.intentId)
    ? 'chat'
    : (origin.parent ?? (summary.thread === null ? undefined : origin.resultOf))?.via;
}
