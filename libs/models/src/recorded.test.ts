import fc from 'fast-check';
import { expect, it } from 'vitest';
import { describeWithSharedData, readJsonFiles } from '../../../test/support/shared-data.ts';
import { FORMATS } from './formats.ts';
import { failureIn, promptOf, replyIn, serve, turnOf } from './testing/harness.ts';

interface Recorded {
  status: number;
  headers: Record<string, string>;
  body: string;
  expect: {
    toolCalls: { name: string; args: object }[];
    text: string;
    usage: object | null;
    finishReason: string | null;
    error: string | null;
  };
}

function kindOf(name: string) {
  if (name.includes('context-length')) return 'overflow';
  return /429|groq-400-tool-use-failed|groq-error-midway/.test(name) ? 'transient' : 'permanent';
}

function assemble(pieces: Uint8Array[]) {
  const reader = FORMATS.chat.reader(promptOf(), () => {});
  for (const piece of pieces) reader.push(piece);
  return { reply: reader.end(), usage: reader.usage };
}

describeWithSharedData('recorded provider responses', 'provider-responses', (folder) => {
  const cases = readJsonFiles<Recorded>(folder);
  const recorded = (name: string) => cases.find((item) => item.name === name)!.content;

  it('has all of them', () => {
    expect(cases).toHaveLength(71);
  });

  it.each(cases)('reads $name, whether or not a stream was asked for', async ({ name, content }) => {
    const { ask } = await serve(() => content);
    const expected = content.expect;
    for (const stream of [true, false]) {
      let live = '';
      const answer = await ask({ stream }, {}, { onText: (text) => (live += text) });
      if (expected.usage) expect(answer.charge?.usage).toMatchObject(expected.usage);
      else if (content.status !== 200) expect(answer.charge).toBeUndefined();
      else expect(answer.charge?.estimated).toBe(true);

      if (expected.error !== null) {
        expect(failureIn(answer).message).toContain(expected.error);
        expect(failureIn(answer).kind).toBe(kindOf(name));
        if (content.status !== 200) expect(failureIn(answer).status).toBe(content.status);
        continue;
      }
      const reply = replyIn(answer);
      expect(reply.text).toBe(expected.text);
      expect(live).toBe(expected.text);
      expect(reply.calls.map((call) => ({ name: call.tool, args: call.args }))).toEqual(expected.toolCalls);
      expect(reply.calls.filter((call) => call.invalid)).toEqual([]);
      expect(reply.finish).toBe(expected.finishReason === 'length' ? 'length' : 'complete');
    }
  });

  it('assembles the same reply wherever the bytes are split', () => {
    for (const { content } of cases.filter((item) => item.content.expect.error === null)) {
      const bytes = Buffer.from(content.body);
      const whole = assemble([bytes]);
      const property = fc.property(fc.array(fc.nat(bytes.length), { maxLength: 40 }), (cuts) => {
        const edges = [0, ...cuts.toSorted((a, b) => a - b)];
        expect(assemble(edges.map((start, index) => bytes.subarray(start, edges[index + 1])))).toEqual(whole);
      });
      fc.assert(property, { numRuns: 10 });
    }
  });

  async function sentBack(name: string) {
    const { ask, server } = await serve(() => recorded(name));
    const reply = replyIn(await ask());
    replyIn(await ask({}, { messages: turnOf(reply, 1) }));
    return { reply, message: server.requests[1].messages[0] };
  }

  it("sends OpenRouter's streamed reasoning back as one signed block", async () => {
    const { reply, message } = await sentBack('openrouter-reasoning-tool-call-stream');
    const [, signature] = /"signature":"([^"]+)"/.exec(
      recorded('openrouter-reasoning-tool-call-stream').body,
    )!;
    expect(reply.thinking).toMatch(/^The user is asking for the weather in Berlin/);
    expect(message.reasoning_details).toEqual([
      { type: 'reasoning.text', text: reply.thinking, signature, format: 'anthropic-claude-v1', index: 0 },
    ]);
  });

  it("sends Gemini's signature back, with an id in place of its empty one", async () => {
    const { message } = await sentBack('gemini-tool-call-empty-id');
    const original = JSON.parse(recorded('gemini-tool-call-empty-id').body).choices[0].message;
    expect(message.extra_content).toEqual(original.extra_content);
    expect(message.tool_calls![0].id).toMatch(/^[A-Za-z0-9]{9}$/);
  });

  it("sends Mistral's streamed thinking back as the unstreamed reply has it", async () => {
    const { message } = await sentBack('mistral-content-parts-stream');
    expect(message.content).toEqual(
      JSON.parse(recorded('mistral-content-parts').body).choices[0].message.content,
    );
  });

  it("sends vLLM's reasoning back with its call, and no other field", async () => {
    const { message } = await sentBack('crusoe-tool-call');
    const { reasoning } = JSON.parse(recorded('crusoe-tool-call').body).choices[0].message;
    expect(message).toEqual({ role: 'assistant', content: null, reasoning, tool_calls: [expect.anything()] });
    expect(Object.keys(message.tool_calls![0])).toEqual(['id', 'type', 'function']);
  });

  it.each(['groq-reasoning-tool-call-stream', 'snowflake-tool-call'])(
    'sends none of the other fields of %s back',
    async (name) => {
      const { message } = await sentBack(name);
      expect(Object.keys(message)).toEqual(['role', 'content', 'tool_calls']);
      expect(Object.keys(message.tool_calls![0])).toEqual(['id', 'type', 'function']);
    },
  );
});
