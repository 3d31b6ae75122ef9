// The text of replies as a model writes it. A session's stream has all of it, even for someone who comes late.
import { EventSourceParserStream } from 'eventsource-parser/stream';
import { z } from 'zod';

const chunk = z.object({
  type: z.string(),
  messageId: z.string().default(''),
  delta: z.string().default(''),
  providerMetadata: z.object({ belay: z.object({ discarded: z.boolean() }) }).optional(),
});

export type Live =
  | { readonly type: 'text'; readonly runId: string; readonly index: number; readonly soFar: string }
  /** The log may hold something that must be shown before the next text. */
  | { readonly type: 'change' };

/** Ends once the thread's turns have ended or wait. Throws if the stream is refused or broken off. */
export async function* liveReplies(url: string, token: string, signal: AbortSignal): AsyncGenerator<Live> {
  const headers = { authorization: `Bearer ${token}` };
  const { ok, status, body } = await fetch(`${url}/api/chat/terminal/stream`, { headers, signal });
  if (!ok || !body) throw new Error(`The stream was answered with the status ${status}.`);
  let [runId, index, soFar] = ['', 0, ''];
  const frames = body.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream());
  for await (const { data } of frames) {
    if (data === '[DONE]') return;
    const { type, messageId, delta, providerMetadata } = chunk.parse(JSON.parse(data));
    if (type === 'start') [runId, index] = [messageId, 0];
    if (type === 'text-start') soFar = '';
    if (type === 'text-delta') yield { type: 'text', runId, index, soFar: (soFar += delta) };
    if (type === 'text-end' && !providerMetadata?.belay.discarded) index++;
    if (type === 'start' || type === 'text-start' || type.startsWith('tool-output')) yield { type: 'change' };
  }
}
