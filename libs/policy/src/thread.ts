// What expressions see of a conversation.
import {
  conversationOf,
  isPartial,
  sourcesOf,
  type Call,
  type RunState,
  type Stretch,
  type ThreadCall,
} from '@belay/core';
import { GrowingList } from './expression/growing-list.ts';
import { asPrepared, toCel, Unreadable } from './expression/values.ts';
import { isRounding } from './rounding.ts';

// Caches. Their keys are immutable, and each entry is collected with its key.
const preparedCalls = new WeakMap<ThreadCall, unknown>();
/** By the first call of each thread, or by what has been undone in it. */
const lists = new WeakMap<object, GrowingList>();

export function describeThread(state: RunState, call: Call | undefined): object {
  const { settled, recent } = conversationOf(state, call);
  return {
    calls: listOf(settled).view(settled.calls.length, recent.calls.map(prepare)),
    messages: asPrepared(settled.messages.concat(recent.messages)),
    tainted: sourcesOf(state).isTainted,
  };
}

/** Until one is undone, a thread's settled calls only grow, so each turn adds its own to the list of the turn before. */
function listOf({ calls, undone }: Stretch): GrowingList {
  const key = undone.length > 0 ? undone : calls[0];
  const list = (key && lists.get(key)) ?? new GrowingList();
  if (key) lists.set(key, list);
  for (const call of calls.slice(list.items.length)) list.items.push(prepare(call));
  return list;
}

function prepare(call: ThreadCall): unknown {
  const known = preparedCalls.get(call);
  if (known !== undefined) return known;
  const isAssumed = call.underWay && call.status === 'ok';
  const unknown = isAssumed && { result: new Unreadable(`the result of ${call.tool} is not in yet`) };
  const value = toCel({ ...describeCall(call), ...unknown });
  preparedCalls.set(call, value);
  return value;
}

export function describeCall({
  tool,
  args,
  status,
  result,
}: Pick<ThreadCall, 'tool' | 'args' | 'status' | 'result'>): object {
  const isReadable = !isPartial(result) || isRounding();
  const why = `the result of ${tool} is too large for an expression to read`;
  return { tool, args, status, result: isReadable ? result : new Unreadable(why) };
}
