// A run's input: a form where its schema lists fields, and JSON for whatever a form cannot say.
import type { JsonObject } from '@belay/contracts';
import { useImperativeHandle, useState, type ReactNode, type Ref } from 'react';
import { asJson, parseObject } from '../format.ts';
import { Field } from '../ui/forms.tsx';
import { readForm } from './fields.ts';
import { SchemaForm, useSchemaForm, type FormState } from './schema-form.tsx';

export type Submit = FormState['submit'];

interface Props {
  /** Undefined if the caller may not read it. */
  readonly schema: JsonObject | undefined;
  readonly ref: Ref<Submit>;
}

export function InputFields({ schema, ref }: Props): ReactNode {
  const form = useSchemaForm(schema ?? {}, {});
  const hasFields = Boolean(form.root.children?.length);
  const [json, setJson] = useState(hasFields ? undefined : '');
  useImperativeHandle(ref, (): Submit =>
    json === undefined ? form.submit : (send) => send(parseObject(json.trim() || '{}', 'The input')),
  );
  // Only an agent with no schema surely needs no input.
  const isOptional = schema !== undefined && Object.keys(schema).length === 0;
  return (
    <div className="stack tight">
      {json === undefined ? (
        <SchemaForm form={form} />
      ) : (
        <Field label={`Input, as JSON${isOptional ? ' (optional)' : ''}`}>
          <textarea
            rows={3}
            className="mono"
            placeholder="{}"
            value={json}
            onChange={({ target }) => setJson(target.value)}
          />
        </Field>
      )}
      {hasFields && (
        <div className="row end">
          <button
            type="button"
            className="quiet"
            onClick={() => setJson(json === undefined ? asJson(readForm(form.root).value) : undefined)}
          >
            {json === undefined ? 'Write the input as JSON' : 'Drop the JSON and use the form'}
          </button>
        </div>
      )}
    </div>
  );
}
