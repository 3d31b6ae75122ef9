// `belay chat`, from a pipe and on a real pseudo-terminal. first-chat.test.ts runs it with no server.
import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { until } from '../support/belay.ts';
import { hasTerminal, onTerminal } from '../support/terminal.ts';
import { startChatShop, type ChatShop } from './chat-fixture.ts';

let shop: ChatShop;
beforeAll(async () => void (shop = await startChatShop()));
afterAll(() => shop.close());

const argsFor = (agent, thread) => ['chat', agent, '--thread', thread, '--input', '{"userId":"ada"}'];
const turnsOf = async (agent, thread) => (await shop.get(`/api/threads/${agent}/${thread}`)).turns;

async function piped(lines, args) {
  const { child, output, exited } = shop.project.start(args);
  child.stdin.end(lines);
  return { code: await exited, ...output };
}

describe('from a pipe', () => {
  it('takes each line as a message or an answer, and shows the history when the thread goes on', async () => {
    const args = argsFor('shop', randomUUID());
    const first = await piped('hello \u001b[2J\n\nrefund 5\nyes but only 3\nrefund 3\ny', args);
    expect(first).toMatchObject({ code: 0, stderr: '' });
    expect(first.stdout).toMatch(/^you> hello \\u001b\[2J\nshop> You said hello\.\nyou> refund 5\n/);
    expect(first.stdout.split('\n').filter((line) => /^\*.*[^g]\.$/.test(line))).toEqual([
      '* refund {"amount":5} needs your confirmation.',
      '* refund {"amount":5} was not confirmed.',
      '* refund {"amount":3} needs your confirmation.',
      '* refund {"amount":3} was made.',
    ]);
    expect(first.stdout).toMatch(/was made\.\nshop> That is settled\.\n$/);

    const second = await piped('break\nagain\n', args);
    expect(second.stdout).toMatch(
      /^you> hello[^]*was made[^]*you> break\n\* This turn failed\.\nyou> again\nshop> You said again\.\n$/,
    );
    expect(second).toMatchObject({ code: 1, stderr: expect.stringContaining('SECRET error') });
  });

  it('prints turns as JSON, and exits 1 with a hint if one is left waiting', async () => {
    const { code, stdout, stderr } = await piped('hi\ncredit 5\n', [
      ...argsFor('shop', randomUUID()),
      '--json',
    ]);
    const turns = stdout.trim().split('\n');
    expect(turns.map((line) => JSON.parse(line).status)).toEqual(['completed', 'waiting']);
    expect([code, stderr]).toEqual([1, expect.stringContaining('belay approve ')]);
  });

  it('refuses a wrong input before it reads a message', async () => {
    expect(await piped('', ['chat', 'shop'])).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/does not fit the schema of shop.*userId/),
    });
  });

  it('finishes an answer across a restart of the server, and cancels the next at SIGINT', async () => {
    const thread = randomUUID();
    const { child, output, exited } = shop.project.start(argsFor('shop', thread));
    shop.dictate()('Once upon');
    child.stdin.write('slowly\n');
    await until(() => output.stdout.includes('Once upon'));
    shop.dictate()('Once upon', ' a time.', null);
    await shop.restart();
    await until(() => output.stdout.includes('time.\n'));
    shop.dictate()('The end');
    child.stdin.write('slowly\n');
    await until(() => output.stdout.includes('The end'));
    child.kill('SIGINT');
    expect(await exited).toBe(1);
    expect(output.stdout).toBe('you> slowly\nshop> Once upon a time.\nyou> slowly\nshop> The end\n');
    expect((await turnsOf('shop', thread)).map(({ status }) => status)).toEqual(['completed', 'cancelled']);
  });
});

describe.skipIf(!hasTerminal)('on a terminal', () => {
  it('streams, stops an answer at Ctrl-C, asks, and tells of a result while a line is half typed', async () => {
    const thread = randomUUID();
    const terminal = onTerminal(shop.project, argsFor('patient', thread), { NO_COLOR: '1' });
    shop.dictate()('Once upon');
    await terminal.at('you> ', 'slowly\r');
    await terminal.at('patient> Once upon', '\u0003');
    await terminal.at('This turn was cancelled.');

    await terminal.at('you> ', 'refund 500\r');
    await terminal.at('Confirm refund {"amount":500}? ', 'y\r');
    await terminal.at('patient> It is pending.');
    await terminal.at('belay approve ');
    await terminal.at('you> ', 'tha');
    await terminal.at('tha');
    const approvalId = /belay approve ([\w-]+)/.exec(terminal.screen)![1];
    await shop.post(`/api/approvals/${approvalId}`, { decision: 'approve' });
    await terminal.at('patient> There is news.');
    await terminal.at('you> tha', 'nks\r');
    await terminal.at('patient> You said thanks.');
    await terminal.at('you> ', '\u0003');
    expect(await terminal.exited).toBe(0);
    const statuses = (await turnsOf('patient', thread)).map(({ status }) => status);
    expect(statuses).toEqual(['cancelled', 'completed', 'completed', 'completed']);
  });

  it('takes a yes that was typed before the question for a message', async () => {
    const thread = randomUUID();
    const terminal = onTerminal(shop.project, argsFor('shop', thread), { NO_COLOR: '1' });
    await terminal.at('you> ', 'refund 5\ry\r');
    await terminal.at('shop> You said y.');
    await terminal.at('you> ', '\u0004');
    expect(await terminal.exited).toBe(0);
    const [asked] = await turnsOf('shop', thread);
    expect(asked.reply).toContainEqual(expect.objectContaining({ tool: 'refund', state: 'withdrawn' }));
  });
});
