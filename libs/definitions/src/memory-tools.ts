import type { WrittenAgent, WrittenTool } from './folder.ts';
import { commonToolSchema } from './schemas/tool.ts';
import { validate } from './schemas/validate.ts';

export const MEMORY_TOOLS = ['remember', 'forget'] as const;

const SETTINGS = {
  remember: {
    description:
      'Save a note for your later runs, where it comes back to you with its id. Save one lasting fact per ' +
      'note, in words that make sense without this conversation. Do not repeat a note that you already have; ' +
      'to correct one, forget it and save the new one.',
    properties: { note: { type: 'string', minLength: 1, maxLength: 2000, description: 'The fact to keep.' } },
  },
  forget: {
    description:
      'Delete a note that you saved earlier, so that it no longer comes back in later runs. Use it when a ' +
      'note is wrong or out of date, or when you are asked to forget it.',
    properties: { id: { type: 'string', description: 'The id that is shown with the note.' } },
  },
};

/** The tools that `memory` gives an agent, by name. A mistake in `memory` does not take them away. */
export function memoryToolsOf({ draft, site }: WrittenAgent): Map<string, WrittenTool> {
  if (!draft.memory && !site.at('memory').flawed) return new Map();
  return new Map(
    MEMORY_TOOLS.map((action) => {
      const { description, properties } = SETTINGS[action];
      const input = {
        type: 'object',
        required: Object.keys(properties),
        properties,
        additionalProperties: false,
      };
      const written = validate(commonToolSchema, { name: action, description }, site.at('memory'));
      return [action, { ...written, form: 'memory', action, effect: 'idempotent', input }];
    }),
  );
}
