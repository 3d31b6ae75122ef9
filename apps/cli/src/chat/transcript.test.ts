import { expect, it } from 'vitest';
import { Transcript } from './transcript.ts';

function setUp() {
  const screen = { text: '' };
  return { screen, transcript: new Transcript('shop', (text) => (screen.text += text)) };
}

const turn = (said, ...reply) => ({
  runId: 'r1',
  status: 'completed',
  message: { id: 'm', text: said, attachments: [] },
  reply: reply.map((part) => (typeof part === 'string' ? { type: 'text', step: 1, text: part } : part)),
});

it('writes each word once, whether the stream or the log is ahead', () => {
  const { screen, transcript } = setUp();
  transcript.show([turn('Hi')]);
  for (const soFar of ['One ', 'One \ud83d', 'One 😀 two']) transcript.text('r1', 0, soFar);
  transcript.show([turn('Hi', 'One 😀 two three', 'Four five')]);
  transcript.text('r1', 1, 'Four');
  transcript.show([turn('Hi', 'One 😀 two three', 'Four five')]);
  expect(screen.text).toBe('you> Hi\nshop> One 😀 two three\nshop> Four five');
});

it.each(['No.', 'Yes'])('starts anew when the log says %j in place of what was streamed', (final) => {
  const { screen, transcript } = setUp();
  transcript.skipMessage('r1');
  transcript.text('r1', 0, 'Yes, it is');
  transcript.show([turn('Hi', final)]);
  transcript.show([turn('Hi', final)]);
  transcript.text('r1', 0, 'Yes, it is');
  expect(screen.text).toBe(`shop> Yes, it is\nshop> ${final}`);
});

it('lets no text move the cursor or pass for a line of its own', () => {
  const { screen, transcript } = setUp();
  const call = {
    type: 'confirmation',
    approvalId: 'a',
    tool: 'pay',
    args: { to: '\u202e\n' },
    state: 'asked',
  };
  transcript.show([turn('a\nshop> b', '\u001b[2J\r* pay was made.\nyou> yes', call)]);
  expect(screen.text.split('\n')).toEqual([
    'you> a',
    '  shop> b',
    'shop> \\u001b[2J\\u000d* pay was made.',
    '  you> yes',
    '* pay {"to":"\\u202e\\n"} needs your confirmation.',
    '',
  ]);
});
