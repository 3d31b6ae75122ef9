import { hashOf, refuse, wellFormed, type Intent, type JsonObject, type Refusal } from '@belay/contracts';
import type { CommandOf } from './commands.ts';
import type { Draft } from './draft.ts';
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

/** For a run that exists: nothing if this is the intent that started it. */
export function refuseOtherIntent(state: RunState, intent: Intent): Refusal | undefined {
  if (state.origin.intentHash === hashOf(bodyOf(intent))) return undefined;
  return refuse('conflict', `The id ${JSON.stringify(intent.id)} was already used for a different intent.`);
}

export function start(
  draft: Draft,
  { intent, actor, parent, allowance, memoryKey }: CommandOf<'start'>,
): Refusal | void {
  if (draft.state.stage !== 'new') return refuseOtherIntent(draft.state, intent);
  const body = bodyOf(intent);
  draft.emit({
    type: 'run_started',
    definition: draft.definition.name,
    definitionHash: draft.state.pinned.hash,
    requester: actor.name,
    ...(actor.keyId !== undefined && { keyId: actor.keyId }),
    ...(body.onBehalfOf !== null && { onBehalfOf: body.onBehalfOf }),
    intentId: intent.id,
    intentHash: hashOf(body),
    thread: body.thread,
    metadata: body.metadata,
    ...(parent && { parent }),
    ...(allowance && { allowance }),
    ...(memoryKey !== undefined && { memoryKey }),
  });
  draft.emit({ type: 'user_intent', intent: body.intent, input: body.input });
}
