import { WITHDRAW } from '@belay/contracts';
import type { WrittenAgent, WrittenTool } from './folder.ts';
import { commonToolSchema } from './schemas/tool.ts';
import { validate } from './schemas/validate.ts';

const DESCRIPTION =
  'Take back a pending call, when the user no longer wants it or wants it changed. It fails if the call has ' +
  'been approved meanwhile, so read its result before you tell the user.';

/** It counts as a read, since it can only prevent an effect. So no autonomy sends it to review. */
export function withdrawToolOf({ draft, site }: WrittenAgent): WrittenTool | undefined {
  if (!draft.thread?.background) return undefined;
  const properties = {
    callId: { type: 'string', description: 'The callId that was given with the pending call.' },
  };
  return {
    ...validate(commonToolSchema, { name: WITHDRAW, description: DESCRIPTION }, site.at('thread')),
    form: 'withdraw',
    effect: 'read',
    input: { type: 'object', required: ['callId'], properties, additionalProperties: false },
  };
}
