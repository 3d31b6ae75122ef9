import { readUIMessageStream, validateUIMessages } from 'ai';
import { expect, test } from 'vitest';
import { continuedReply } from './chat-request.ts';
import { NO_COPY, ReplyWriter } from './reply-writer.ts';
import { uiMessagesOf } from './ui-messages.ts';

const text = (step, said) => ({ type: 'text', step, text: said });
const asking = (state) => ({
  type: 'confirmation',
  step: 1,
  approvalId: 'r-1',
  tool: 'pay',
  args: { n: 1 },
  state,
});
const turnWith = (reply, status = 'completed') => ({ runId: 'r', status, message: null, reply });

/** Steps are pieces of live text, as `[step, offset, text]`, or what the log shows by then. */
async function shown(steps, message?) {
  const writer = new ReplyWriter(message ? continuedReply({ messages: [message] }).copy : NO_COPY);
  let view = { turn: turnWith([]), liveStep: 1 };
  const chunks = steps.flatMap((it) => {
    if (Array.isArray(it))
      writer.hear({ type: 'text', runId: 'r', attempt: 1, step: it[0], offset: it[1], text: it[2] });
    else view = { turn: turnWith(it.reply), liveStep: it.liveStep ?? null };
    return writer.next(view);
  });
  const stream = ReadableStream.from([
    { type: 'start', messageId: 'r' },
    ...chunks,
    ...writer.finish(view.turn),
  ]);
  let last;
  for await (last of readUIMessageStream({ stream, message, terminateOnError: true }));
  return last;
}
const textsOf = ({ parts }) =>
  parts
    .filter((it) => it.type === 'text')
    .map((it) => (it.providerMetadata?.belay.discarded ? `~${it.text}` : it.text));

const HELLO = { reply: [text(1, 'Hello there.')] };

test.each([
  ['pieces and then the log', [[1, 0, '\nHello'], [1, 6, ' there. '], HELLO], ['Hello there. ']],
  ['a lost piece', [[1, 0, 'He'], [1, 5, ' there.'], HELLO], ['Hello there.']],
  ['a piece after the log', [{ ...HELLO, liveStep: 2 }, [1, 0, 'Hello']], ['Hello there.']],
  ['text that is sent again', [[1, 0, 'Hello'], [1, 0, 'He'], [1, 2, 'llo th'], HELLO], ['Hello there.']],
  [
    'a new attempt that says something else',
    [[1, 0, 'Good m'], [1, 0, 'Hello'], HELLO],
    ['~Good m', 'Hello there.'],
  ],
  [
    'a new attempt that says less',
    [[1, 0, 'Hello there. And'], HELLO],
    ['~Hello there. And', 'Hello there.'],
  ],
  ['a new attempt that only calls', [[1, 0, 'Hm'], { reply: [text(2, 'Done.')] }], ['~Hm', 'Done.']],
  [
    'the next step before the log',
    [[1, 0, 'Hello'], [2, 0, 'Bye'], { ...HELLO, liveStep: 2 }, { reply: [...HELLO.reply, text(2, 'Bye.')] }],
    ['Hello there.', 'Bye.'],
  ],
  ['text that is held', [{ reply: [] }, [1, 0, 'Issued.']], []],
])('the client gets each text once, given %s', async (_title, steps, texts) => {
  expect(textsOf(await shown(steps))).toEqual(texts);
});

test('a page that has half of a text gets only the rest', async () => {
  const half = { id: 'r', role: 'assistant', parts: [{ type: 'text', text: 'Hello', state: 'streaming' }] };
  expect(textsOf(await shown([HELLO], half))).toEqual(['Hello', ' there.']);
});

test.each(['declined', 'withdrawn', 'pending', 'made', 'failed', 'unknown'])(
  'a confirmation that is %s goes on in the same message, which ends as the history has it',
  async (state) => {
    const message = await shown([{ reply: [text(1, 'Sure?'), asking('asked')] }]);
    expect(message.parts.at(-1)).toMatchObject({ state: 'approval-requested', approval: { id: 'r-1' } });
    const approval = { id: 'r-1', approved: !['declined', 'withdrawn'].includes(state) };
    Object.assign(message.parts.at(-1), { state: 'approval-responded', approval });

    const reply = [text(1, 'Sure?'), asking(state), text(2, 'Sure?')];
    const history = uiMessagesOf(turnWith(reply), () => '');
    expect([await shown([{ reply }], message)]).toEqual(history);
    await expect(validateUIMessages({ messages: history })).resolves.toHaveLength(1);
  },
);
