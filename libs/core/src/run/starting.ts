import {
  hashOf,
  refuse,
  wellFormed,
  type Intent,
  type JsonObject,
  type ModelCall,
  type Refusal,
} from '@belay/contracts';
import type { CommandOf } from './commands.ts';
import type { Draft } from './draft.ts';
import { receiveCall, refuseOtherDriver } from './external.ts';
import type { RunState } from './state.ts';

type IntentBody = {
  intent: string;
  input: JsonObject;
  thread: string | null;
  onBehalfOf: string | null;
  metadata: JsonObject;
};

function bodyOf({ intent, input, thread, onBehalfOf, metadata }: Intent): IntentBody {
  return wellFormed({
    intent,
    input: input ?? {},
    thread: thread ?? null,
    onBehalfOf: onBehalfOf ?? null,
    metadata: metadata ?? {},
  });
}

function intentHashOf(body: IntentBody, call: ModelCall | undefined): string {
  return hashOf(call ? { ...body, call: wellFormed([call.tool, call.args]) } : body);
}

/** For a run that exists: nothing if this is the intent that started it. */
export function refuseOtherIntent(state: RunState, intent: Intent, call?: ModelCall): Refusal | undefined {
  if (state.origin.intentHash === intentHashOf(bodyOf(intent), call)) return undefined;
  return refuse('conflict', `The id ${JSON.stringify(intent.id)} was already used for a different intent.`);
}

export function start(
  draft: Draft,
  { intent, actor, parent, allowance, memoryKey, call }: CommandOf<'start'>,
): Refusal | void {
  if (draft.state.stage !== 'new') return refuseOtherIntent(draft.state, intent, call);
  const misfit = refuseOtherDriver(draft.definition, call);
  if (misfit) return misfit;
  const body = bodyOf(intent);
  draft.emit({
    type: 'run_started',
    definition: draft.definition.name,
    definitionHash: draft.state.pinned.hash,
    requester: actor.name,
    ...(actor.keyId !== undefined && { keyId: actor.keyId }),
    ...(body.onBehalfOf !== null && { onBehalfOf: body.onBehalfOf }),
    intentId: intent.id,
    intentHash: intentHashOf(body, call),
    thread: body.thread,
    metadata: body.metadata,
    ...(parent && { parent }),
    ...(allowance && { allowance }),
    ...(memoryKey !== undefined && { memoryKey }),
  });
  draft.emit({ type: 'user_intent', intent: body.intent, input: body.input });
  if (call) receiveCall(draft, call);
}
