import type { JsonObject, Turn } from '@belay/contracts';
import { useRef, useState, type ReactNode } from 'react';
import { ask, newId, useAction } from '../api.ts';
import type { Trajectory } from '../run/run-page.tsx';
import { Field, Form } from '../ui/forms.tsx';
import { Failure } from '../ui/states.tsx';

interface Props {
  readonly definition: string;
  readonly thread: string;
  readonly turns: readonly Turn[];
}

export function ReplyBox({ definition, thread, turns }: Props): ReactNode {
  const [text, setText] = useState('');
  // The same text keeps its id until it has arrived, so a second click or a retry sends it once.
  const id = useRef(newId());
  const type = (typed: string): void => {
    id.current = newId();
    setText(typed);
  };
  const { mutate, error, isPending } = useAction(async () => {
    const intent = { id: id.current, definition, thread, intent: text };
    await ask('/agent-runs', { body: { ...intent, input: await inputOf(turns.at(-1)) } });
    type('');
  });
  function send(): void {
    if (text.trim() !== '' && !isPending) mutate();
  }
  return (
    <Form className="card padded stack tight" onSubmit={send}>
      <Field label="Reply to the agent">
        <textarea
          rows={2}
          value={text}
          readOnly={isPending}
          onChange={({ target }) => type(target.value)}
          onKeyDown={({ key, ctrlKey, metaKey }) => key === 'Enter' && (ctrlKey || metaKey) && send()}
        />
      </Field>
      <Failure error={error} />
      <div className="row between">
        <small>The agent takes this for the user’s words, and a customer sees it as their own message.</small>
        <button className="primary last" disabled={isPending || text.trim() === ''}>
          Send
        </button>
      </div>
    </Form>
  );
}

/** A reply goes on with the same input, which may say whose conversation this is. */
async function inputOf(turn: Turn | undefined): Promise<JsonObject | undefined> {
  if (turn === undefined) return undefined;
  const run = `/agent-runs/${turn.runId}`;
  const intent = (await ask<Trajectory>(run)).events.find((event) => event.type === 'user_intent');
  const hash = intent?.refs?.['input']?.hash;
  return hash === undefined ? intent?.input : ask<JsonObject>(`${run}/content/${hash}`);
}
