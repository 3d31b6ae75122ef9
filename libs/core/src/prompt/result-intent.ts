import { asData, type AttachmentRef } from '@belay/contracts';
import type { Call } from '../run/state.ts';

/** The intent of the turn that an answered call starts. */
export function resultIntent({ callId, tool, phase }: Call): {
  text: string;
  attachments?: readonly AttachmentRef[] | undefined;
} {
  if (phase.is !== 'answered') throw new Error(`Call ${callId} has no result yet.`);
  const lead = `[The pending call ${callId} of ${tool} has its result. The user did not write this message. Tell them how it came out.]`;
  return {
    text: `${lead}\n${asData('result', tool, phase.message.text)}`,
    attachments: phase.message.attachments,
  };
}
