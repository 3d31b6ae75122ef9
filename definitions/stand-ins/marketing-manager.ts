// Tells the stage by the tool that it is offered, and builds each call from the results before it.
import { z, type Prompt, type StandInReply } from 'belay-harness';
import { audience, campaign, copy, segment } from '../crm/records.ts';
import { currentTurn, errorOf, resultOf, type Answer } from './conversation.ts';

const childRun = z.object({ output: copy });

export function marketingManager(prompt: Prompt): StandInReply {
  const { request, answers } = currentTurn(prompt);
  const tool = prompt.tools[0]?.name;
  const answer = answers.findLast((it) => it.tool === tool);
  if (answer) return report(answer);

  if (tool === 'measure_segment') {
    const words = request.toLowerCase().split(/\W+/);
    const named = segment.options.find((name) => words.includes(name));
    if (named === undefined) return `Which segment is this for: ${segment.options.join(', ')}?`;
    return { calls: [{ tool, args: { segment: named } }] };
  }

  const [measured, written] = answers.map(resultOf);
  const chosen = audience.parse(measured).segment;
  if (tool === 'write_copy') {
    const input = chosen === 'everyone' ? {} : { audience: `${chosen} members` };
    return { calls: [{ tool, args: { intent: offerIn(request), input } }] };
  }
  return { calls: [{ tool: 'send_campaign', args: { segment: chosen, ...childRun.parse(written).output } }] };
}

/** "Offer gold members double points" offers "double points". */
function offerIn(brief: string): string {
  return brief.replace(/^(offer|give|send|tell) (\w+ members|everyone) (about )?/i, '');
}

function report(answer: Answer): string {
  if (!answer.ok) return `Nothing was sent. ${errorOf(answer)}`;
  const result = resultOf(answer);
  if (answer.tool === 'write_copy') return `The subject is "${childRun.parse(result).output.subject}".`;
  const { segment: name, reach } = audience.parse(result);
  const readers = `${reach} ${reach === 1 ? 'member' : 'members'}`;
  if (answer.tool === 'measure_segment') return `The segment ${name} reaches ${readers}.`;
  const { campaignId, subject } = campaign.parse(result);
  return `Campaign ${campaignId}, "${subject}", is queued for ${readers} (${name}).`;
}
