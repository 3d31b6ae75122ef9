// Makes docs/reference/events.md from the schemas. After changing an event, run `npm test -- reference --update`.
import { expect, test } from 'vitest';
import { z } from 'zod';
import { MEANINGS } from './meanings.ts';
import { runEnvelope, runEventBody } from './run.ts';

function typeOf(schema) {
  if ('const' in schema) return JSON.stringify(schema.const);
  if (schema.enum) return schema.enum.join(' or ');
  if (schema.anyOf ?? schema.oneOf)
    return [...new Set((schema.anyOf ?? schema.oneOf).map(typeOf))].join(' or ');
  if (schema.type === 'array') return `list of ${typeOf(schema.items ?? {})}`;
  if (schema.properties) return `{${Object.keys(schema.properties).join(', ')}}`;
  return schema.format === 'date-time' ? 'time' : [schema.type ?? 'JSON'].flat().join(' or ');
}

function fieldsOf(object) {
  const { properties, required = [] } = z.toJSONSchema(object, { unrepresentable: 'any' });
  return Object.entries(properties)
    .filter(([name]) => name !== 'type')
    .map(([name, schema]) => `- \`${name}${required.includes(name) ? '' : '?'}\`: ${typeOf(schema)}`);
}

function sectionOf(body) {
  const type = body.shape.type.value;
  return [`### ${type}`, MEANINGS[type], fieldsOf(body).join('\n')].filter(Boolean).join('\n\n');
}

test('the event reference says what the schemas say', async () => {
  const page = [
    '# Events',
    'The events of a run, generated from their schemas. Each is flat JSON, with `type` and these fields. A `?` marks a field\n' +
      'that may be absent. Later releases may add types and fields, so ignore those that you do not know.',
    fieldsOf(runEnvelope).join('\n'),
    '[Architecture](../architecture.md#the-log) explains `hash`, `prev`, `v` and `refs`, and [Auditing](../guides/audit.md) the seals.',
    '## Types',
    ...runEventBody.options.map(sectionOf),
  ];
  await expect(`${page.join('\n\n')}\n`).toMatchFileSnapshot('../../../../docs/reference/events.md');
});
