/** The one tool of the standard run, as every engine offers it to the model. */
export const TOOL = {
  name: 'save_note',
  description: 'Save a note.',
  parameters: {
    type: 'object',
    required: ['id', 'step', 'text'],
    properties: { id: { type: 'string' }, step: { type: 'integer' }, text: { type: 'string' } },
  },
};
