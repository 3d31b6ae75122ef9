// From a trigger's templates to the intents of a firing.
import {
  asText,
  describeIssues,
  intent as intentSchema,
  messageOf,
  type Definition,
  type JsonObject,
  type RequestOf,
  type Trigger,
} from '@belay/contracts';
import { triggeredId, type FiringCause, type FiringState } from '@belay/core';
import { keyOf, localTime, render, type Scope } from '@belay/policy';

export interface LiveTrigger {
  readonly definition: Definition;
  readonly trigger: Trigger;
}

export type Planned =
  | { readonly intent: RequestOf<'submit'>['intent'] }
  | { readonly error: string }
  | { readonly known: true };

/** `now` is when it was due, so that every ledger, however late, makes the same intents. */
export function triggerScope(
  { timezone }: Definition,
  { input, dueAt }: Pick<FiringCause, 'input' | 'dueAt'>,
): JsonObject {
  return { input, now: localTime(Date.parse(dueAt), timezone) };
}

export function planItem(
  { definition, trigger }: LiveTrigger,
  firingId: string,
  { cause, items, repeats }: FiringState,
  index: number,
): Planned {
  if (repeats?.includes(index)) return { known: true };
  const { forEach } = trigger;
  const scope: Scope = { ...triggerScope(definition, cause), item: items?.[index] };
  try {
    const id = forEach ? triggeredId(forEach.tool, keyOf(forEach.id, scope)) : cause.intentId;
    const templates = (trigger.input ?? forEach?.input) && { ...trigger.input, ...forEach?.input };
    const { data, error } = intentSchema.safeParse({
      definition: definition.name,
      intent: asText(render(trigger.intent, scope)),
      input: templates ? render(templates, scope) : cause.input,
      // The item's index is part of the intent, so two items with the same id conflict and do not count as a resend.
      metadata: { trigger: cause.trigger, firingId, ...(forEach && { item: index }) },
    });
    return data
      ? { intent: { ...data, id } }
      : { error: `The intent is not valid: ${describeIssues(error)}.` };
  } catch (error) {
    return { error: `The trigger could not be evaluated: ${messageOf(error)}.` };
  }
}
