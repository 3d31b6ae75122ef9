import type { ModelAnswer, ModelConfig, Prompt } from '@belay/contracts';

export type Order =
  | { readonly is: 'call'; readonly id: number; readonly config: ModelConfig; readonly prompt: Prompt }
  | { readonly is: 'cancel'; readonly id: number };

export type Report =
  | { readonly is: 'text'; readonly id: number; readonly text: string }
  | { readonly is: 'answer'; readonly id: number; readonly answer: ModelAnswer };

/** Gives a function that gathers the messages of one turn of the event loop, since each `post` wakes a thread. */
export function inBatches<Message>(post: (batch: Message[]) => void): (message: Message) => void {
  const batch: Message[] = [];
  return (message) => {
    if (batch.push(message) === 1) setImmediate(() => post(batch.splice(0)));
  };
}
