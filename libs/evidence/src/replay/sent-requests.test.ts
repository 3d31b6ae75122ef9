import { runOf, start } from '@belay/core/testing';
import { expect, test } from 'vitest';
import { forge, historyOf, plan } from '../testing/runs.ts';
import { Replayer } from './replayer.ts';

const notes = {
  kind: 'file',
  name: 'notes',
  file: 'notes.md',
  text: 'Open at nine.',
  optional: false,
  maxTokens: 99,
};

test.each([
  ['0.1.0, which named no endpoint', {}, 'system user user', { type: 'object' }],
  ['a later release', { endpoint: 'abc' }, 'system user', { type: 'object', properties: {} }],
])(
  'a request of %s is rebuilt as it was sent, from the same prompt hash',
  async (_who, fields, roles, schema) => {
    const run = runOf({ context: [notes] }).given(start(), plan());
    forge(run, 'model_selected', fields);

    const { messages, tools } = await new Replayer(historyOf(run)).request(run.state.summary.runId, 1);

    expect(messages.map(({ role }) => role).join(' ')).toBe(roles);
    expect(tools[0].function.parameters).toEqual(schema);
  },
);
