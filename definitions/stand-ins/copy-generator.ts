// Fills a template with the offer, the audience and the brand's sign-off.
import { z, type Prompt, type StandInReply } from 'belay-harness';
import { currentTurn, inputOf, sourceText } from './conversation.ts';

const brief = z.object({ audience: z.string().default('members') });

export function copyGenerator(prompt: Prompt): StandInReply {
  const { audience } = brief.parse(inputOf(prompt));
  const offer = currentTurn(prompt).request.trim().replace(/[.!]$/, '');
  const signOff = /^Sign-off: (.+)$/m.exec(sourceText(prompt, 'brand_voice'))?.[1] ?? '';
  return JSON.stringify({
    subject: shorten(`For you: ${offer}`, 60),
    body: `A thank-you to our ${audience}: ${shorten(offer, 200)}. ${signOff}`.trim(),
  });
}

function shorten(text: string, length: number): string {
  const characters = Array.from(text);
  return characters.length <= length ? text : `${characters.slice(0, length - 1).join('')}…`;
}
