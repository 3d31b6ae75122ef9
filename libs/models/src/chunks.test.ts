import fc from 'fast-check';
import { expect, test } from 'vitest';
import { render } from '../../../test/support/model-server.ts';
import { renderResponse } from '../../../test/support/responses-api.ts';
import { FORMATS } from './formats.ts';
import { offers, promptOf } from './testing/harness.ts';

const texts = fc.string({
  unit: fc.constantFrom('a', 'é', '語', '🧗', '\n\n', '\r', '"', '\\', 'data: ', '[DONE]'),
});
const bodies = fc.record({
  text: texts.map((text) => `<${text}>`),
  notes: fc.array(texts, { maxLength: 3 }),
  stream: fc.boolean(),
  lineEnd: fc.constantFrom('\n', '\r\n', '\r'),
  sizes: fc.array(fc.integer({ min: 1, max: 40 }), { minLength: 1 }),
});

test.each([
  ['chat', render],
  ['responses', renderResponse],
])('any %s reply is assembled whole, wherever its bytes are split', (api, write) => {
  const property = fc.property(bodies, ({ text, notes, stream, lineEnd, sizes }) => {
    let ids = 0;
    const calls = notes.map((note) => ({ name: 'pay', args: { note } }));
    const { body } = write({ model: 'm', messages: [], stream }, { text, calls }, () => `call_${ids++}`);
    const bytes = Buffer.from(body.replaceAll('\n', lineEnd));
    const reader = FORMATS[api].reader(promptOf({ tools: offers('pay') }), () => {});
    for (let start = 0, piece = 0; start < bytes.length; piece++) {
      reader.push(bytes.subarray(start, (start += sizes[piece % sizes.length])));
    }

    expect(reader.end()).toMatchObject({ text, calls: calls.map(({ args }) => ({ tool: 'pay', args })) });
  });
  fc.assert(property, { seed: 1, numRuns: 150 });
});
