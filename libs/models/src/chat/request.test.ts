import { describe, expect, it } from 'vitest';
import type { Message } from '@belay/contracts';
import { configOf, offers, promptOf, replyIn, serve, turnOf } from '../testing/harness.ts';
import { portable } from '../portable-prompt.ts';
import { chatRequest } from './request.ts';

describe('a request', () => {
  it('holds nothing that is empty or that needs tools', () => {
    const params = { temperature: 0, tool_choice: 'auto', stream_options: {}, model: 'other', tools: [] };
    const messages: Message[] = [
      { role: 'assistant', model: 'm', text: '', calls: [] },
      { role: 'user', text: 'Hi' },
    ];
    expect(chatRequest(configOf({ stream: false, params }), 'm', promptOf({ messages }))).toEqual({
      model: 'm',
      messages: [{ role: 'user', content: 'Hi' }],
      temperature: 0,
      stream: false,
    });
  });

  it('goes out just as it is built', async () => {
    const { ask, server } = await serve(() => ({ text: 'Done' }));
    const call = { tool: 'search', args: {}, invalid: 'Not JSON.', rawArgs: '{"a":', providerId: 'call_7' };
    const messages = turnOf({ text: '', calls: [call], finish: 'complete' }, 1);
    const config = configOf({ params: { tool_choice: 'auto' } });
    const prompt = promptOf({ system: 'Be brief.', messages, tools: offers('search') });
    await ask(config, prompt);

    expect(server.requests).toEqual([chatRequest(config, 'test-model', portable(prompt))]);
    expect(server.requests[0]).toEqual({
      model: 'test-model',
      messages: [
        { role: 'system', content: 'Be brief.' },
        {
          role: 'assistant',
          content: null,
          tool_calls: [{ id: 'call_7', type: 'function', function: { name: 'search', arguments: '{}' } }],
        },
        { role: 'tool', tool_call_id: 'call_7', content: 'ok' },
      ],
      tools: [
        {
          type: 'function',
          function: {
            name: 'search',
            description: 'A tool.',
            parameters: { type: 'object', properties: {} },
          },
        },
      ],
      tool_choice: 'auto',
      stream: true,
      stream_options: { include_usage: true },
    });
  });

  it('leaves stream_options out when params sets it to null', () => {
    const request = chatRequest(configOf({ params: { stream_options: null } }), 'm', promptOf());
    expect(request).not.toHaveProperty('stream_options');
  });
});

describe('call ids', () => {
  const derived = expect.stringMatching(/^[A-Za-z0-9]{9}$/);

  it("are the provider's where they can be, unique, and stable as the conversation grows", async () => {
    const ids = ['call_0', 'call_0', '', 'has space', 'x'.repeat(41)];
    const { ask, server } = await serve(() => ({ calls: ids.map((id) => ({ name: 'search', id })) }));
    const messages: Message[] = [];
    for (const step of [1, 2, 3]) messages.push(...turnOf(replyIn(await ask({}, { messages })), step));

    const [, second, third] = server.requests.map((request) => request.messages);
    expect(second[0].tool_calls!.map((call) => call.id)).toEqual([
      'call_0',
      derived,
      derived,
      derived,
      derived,
    ]);
    expect(third.slice(0, second.length)).toEqual(second);
    expect(new Set(third.flatMap((message) => message.tool_call_id ?? [])).size).toBe(10);
  });

  it('stay unique when two runs of a thread use the same callId', async () => {
    const { ask, server } = await serve(() => ({ text: 'Done' }));
    const turn = turnOf({ text: '', calls: [{ tool: 'search', args: {} }], finish: 'complete' }, 1);
    replyIn(await ask({}, { messages: [...turn, ...turn] }));
    expect(new Set(server.requests[0].messages.flatMap((message) => message.tool_call_id ?? [])).size).toBe(
      2,
    );
  });
});

describe.each([true, false])('provider fields (stream: %s)', (stream) => {
  const signature = { extra_content: { google: { thought_signature: 'c2ln' } } };
  const reasoning = {
    reasoning_content: '',
    reasoning_details: [{ type: 'reasoning.encrypted', data: 'eA==' }],
  };

  it('go back unchanged after a restart, and only to the model that sent them', async () => {
    const { ask, server } = await serve(() => ({
      extra: reasoning,
      calls: [{ name: 'search', id: 'call_own', extra: signature }],
    }));
    const messages = JSON.parse(JSON.stringify(turnOf(replyIn(await ask({ stream })), 1)));
    await ask({ stream }, { messages });
    await ask({ stream, model: 'another' }, { messages });

    const call = { type: 'function', function: { name: 'search', arguments: '{}' } };
    const turn = { role: 'assistant', content: null };
    expect(server.requests.slice(1).map((request) => request.messages[0])).toEqual([
      { ...turn, ...reasoning, tool_calls: [{ ...call, id: 'call_own', ...signature }] },
      { ...turn, tool_calls: [{ ...call, id: expect.stringMatching(/^[A-Za-z0-9]{9}$/) }] },
    ]);
  });
});

describe('tool names', () => {
  async function roundTrip(...names: string[]) {
    const { ask, server } = await serve(({ tools }) => ({
      calls: tools!.map((tool) => ({ name: tool.function.name })),
    }));
    const tools = offers(...names);
    const reply = replyIn(await ask({}, { tools }));
    expect(reply.calls.map((call) => call.tool)).toEqual(names);
    replyIn(await ask({}, { tools, messages: turnOf(reply, 1) }));
    const onWire = server.requests[0].tools!.map((tool) => tool.function.name);
    expect(server.requests[1].messages[0].tool_calls!.map((call) => call.function.name)).toEqual(onWire);
    return onWire;
  }

  it('get legal, unique aliases that do not depend on the other tools', async () => {
    const long = 'x'.repeat(66);
    const onWire = await roundTrip('a.search', 'a_search', 'b.search', `${long}1`, `${long}2`, '検索');
    expect(onWire[1]).toBe('a_search');
    expect(await roundTrip('b.search')).toEqual([onWire[2]]);
  });

  it('give way to a legal name that happens to equal the alias', async () => {
    const [alias] = await roundTrip('a.search');
    expect((await roundTrip('a.search', alias))[1]).toBe(alias);
  });

  it('pass a made-up name on as it is, and keep the history legal', async () => {
    const { ask } = await serve(() => ({ calls: [{ name: 'no such.tool' }, { name: '' }] }));
    const reply = replyIn(await ask({}, { tools: offers('search') }));
    expect(reply.calls).toEqual([
      { tool: 'no such.tool', args: {}, providerId: 'call_0' },
      { tool: '', args: {}, providerId: 'call_1' },
    ]);
    expect((await ask({}, { tools: offers('search'), messages: turnOf(reply, 1) })).ok).toBe(true);
  });
});
