// What a person is given of their run. Only the fields that are named here are copied, because a run also holds what
// is not theirs: shared notes, the digest of a shared thread, the names of staff, and the agent's rules.
import { jsonObject, type BodyOf, type JsonObject, type RunEvent, type RunEventType } from '@belay/contracts';

const FIELDS: { readonly [Type in RunEventType]?: readonly (keyof BodyOf<Type> & string)[] } = {
  run_started: ['definition', 'intentId', 'thread', 'metadata'],
  user_intent: ['intent', 'input'],
  source_read: ['name', 'args', 'result'],
  reasoning: ['text', 'calls'],
  mcp_tool_call: ['callId', 'tool', 'args'],
  tool_read: ['callId', 'name', 'args', 'result'],
  permission_check: ['callId', 'tool', 'result'],
  approval_decided: ['callId', 'decision'],
  tool_called: ['callId', 'tool', 'args'],
  tool_result: ['callId', 'tool', 'ok', 'result'],
  verification: ['name', 'args', 'result'],
  business_outcome: ['name', 'ref', 'value'],
  run_ended: ['status', 'outcome', 'output'],
};

/** Undefined for an event that is only about how Belay worked. */
export function personalFieldsOf(event: RunEvent): JsonObject | undefined {
  const names: readonly string[] | undefined = FIELDS[event.type];
  return (
    names &&
    jsonObject.parse(Object.fromEntries(Object.entries(event).filter(([name]) => names.includes(name))))
  );
}
