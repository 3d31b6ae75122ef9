// A form for any object that has a JSON Schema.
import type { JsonObject } from '@belay/contracts';
import { useEffect, useId, useRef, useState, type ChangeEvent, type ReactNode } from 'react';
import { isObject, visible } from '../format.ts';
import {
  errorsIn,
  fieldOf,
  isContainer,
  opened,
  pathTo,
  readForm,
  readLeaf,
  withItem,
  type Errors,
  type Field,
} from './fields.ts';
import { plainNumber } from './read-number.ts';
import { descriptionOf, shapeOf } from './shape.ts';
import { inWords } from './values.tsx';

export interface FormState {
  readonly root: Field;
  readonly errors: Errors;
  /** Counts the submissions that failed. */
  readonly failures: number;
  readonly onChange: (root: Field) => void;
  /** Gives `send` the value, unless a field is wrong. A refusal that names fields is shown beside them too. */
  readonly submit: <Answer>(send: (value: JsonObject) => Promise<Answer>) => Promise<Answer>;
}

const NO_ERRORS: Errors = new Map();
const ONE_LINE = 60;

export function useSchemaForm(schema: JsonObject, initial: JsonObject): FormState {
  const [root, setRoot] = useState(() => {
    const shape = { ...shapeOf(schema, schema, initial), kind: 'group' } as const;
    return fieldOf({ name: '', label: '', required: true, shape }, initial);
  });
  const [refused, setRefused] = useState(NO_ERRORS);
  const [failures, setFailures] = useState(0);
  const { value, errors } = readForm(root);
  return {
    root,
    failures,
    // Nobody is told off for a field that they have not finished.
    errors: failures === 0 ? NO_ERRORS : new Map([...refused, ...errors]),
    onChange(changed) {
      setRoot(changed);
      setRefused(NO_ERRORS);
    },
    async submit(send) {
      try {
        if (errors.size > 0 || !isObject(value)) throw new Error('Nothing was sent. Correct what is marked.');
        return await send(value);
      } catch (error) {
        setRefused(errorsIn(String(error)));
        setFailures((count) => count + 1);
        throw error;
      }
    },
  };
}

interface Props {
  readonly form: FormState;
  /** Why the property of this name cannot be changed, if it cannot. */
  readonly lockOf?: (name: string) => string | undefined;
}

export function SchemaForm({ form: { root, errors, failures, onChange }, lockOf }: Props): ReactNode {
  const element = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (failures > 0) element.current?.querySelector<HTMLElement>('[aria-invalid="true"]')?.focus();
  }, [failures]);
  return (
    <div ref={element} className="stack schema-form">
      <Children field={root} path="" errors={errors} onChange={onChange} lockOf={lockOf} />
    </div>
  );
}

interface FieldProps {
  readonly field: Field;
  readonly path: string;
  readonly errors: Errors;
  readonly onChange: (field: Field) => void;
  readonly lock?: string | undefined;
}

function Children({ field, path, errors, onChange, lockOf }: FieldProps & Pick<Props, 'lockOf'>): ReactNode {
  const { children = [], shape } = field;
  const isList = shape.kind === 'list';
  return children.map((child, index) => {
    const lock = lockOf?.(child.name);
    if (lock !== undefined && child.original === undefined) return null;
    const Control = isContainer(child) ? Container : Leaf;
    const label = isList ? `Item ${index + 1}` : child.label;
    return (
      <div key={child.name} className="entry">
        <Control
          field={{ ...child, label }}
          path={pathTo(path, isList ? index : child.name)}
          errors={errors}
          lock={lock}
          onChange={(changed) => onChange({ ...field, children: children.with(index, changed) })}
        />
        {isList && (
          <button
            type="button"
            className="quiet"
            aria-label={`Remove ${visible(label)}`}
            onClick={() => onChange({ ...field, children: children.toSpliced(index, 1) })}
          >
            Remove
          </button>
        )}
      </div>
    );
  });
}

function Label({ field: { label, required }, lock }: Pick<FieldProps, 'field' | 'lock'>): ReactNode {
  return (
    <>
      {visible(label)}
      {!required && lock === undefined && <span className="muted"> (optional)</span>}
    </>
  );
}

function Help({
  id,
  texts,
  error,
}: {
  id: string;
  texts: (string | undefined)[];
  error?: string;
}): ReactNode {
  const help = texts.filter(Boolean).join(' · ');
  return (
    <div id={id} className="help">
      {error && <p className="error">{visible(error)}</p>}
      {help && <small>{visible(help)}</small>}
    </div>
  );
}

function Container(props: FieldProps): ReactNode {
  const { field, path, errors, onChange, lock } = props;
  const { shape, children, required } = field;
  const id = useId();
  const action = (label: string, change: () => Field): ReactNode => (
    <button type="button" className="quiet" onClick={() => onChange(change())}>
      {label} {visible(field.label)}
    </button>
  );
  return (
    <fieldset disabled={lock !== undefined} aria-describedby={id}>
      <legend>
        <Label {...props} />
      </legend>
      <Help id={id} texts={[descriptionOf(shape), lock]} error={errors.get(path)} />
      <div className="stack inner">
        <Children {...props} />
        <div className="row">
          {shape.kind === 'list' && action('Add to', () => withItem(field))}
          {shape.kind === 'group' && !children && action('Fill in', () => opened(field))}
          {children &&
            (!required || shape.nullable) &&
            action('Leave out', () => ({ ...field, children: undefined }))}
        </div>
      </div>
    </fieldset>
  );
}

function Leaf(props: FieldProps): ReactNode {
  const { field, path, errors, onChange, lock } = props;
  const { shape, text, original, required } = field;
  const id = useId();
  const error = errors.get(path);
  const control = {
    id,
    value: text,
    disabled: lock !== undefined,
    'aria-invalid': error !== undefined,
    'aria-describedby': `${id}-help`,
    onChange: ({ target }: ChangeEvent<{ value: string }>) => onChange({ ...field, text: target.value }),
  };
  // An `input` would drop the line breaks of a text.
  const isLong = typeof original === 'string' && (original.length > ONE_LINE || /[\r\n]/.test(original));
  return (
    <div className="field">
      <label htmlFor={id}>
        <Label {...props} />
      </label>
      {shape.kind === 'choice' ? (
        <select {...control}>
          {(!required || shape.nullable || text === '') && <option value="">Not set</option>}
          {shape.choices.map((choice) => (
            <option key={JSON.stringify(choice)} value={JSON.stringify(choice)}>
              {inWords(choice, shape)}
            </option>
          ))}
        </select>
      ) : shape.kind === 'json' || (shape.kind === 'text' && isLong) ? (
        <textarea rows={4} {...control} />
      ) : (
        <input autoComplete="off" {...control} />
      )}
      <Help id={`${id}-help`} texts={[readingOf(field), descriptionOf(shape), lock]} error={error} />
    </div>
  );
}

/** Says how a number was understood, where that is not just as it was typed. */
function readingOf(field: Field): string | undefined {
  const reading = readLeaf(field);
  if (field.shape.kind === 'choice' || !('value' in reading) || typeof reading.value !== 'number')
    return undefined;
  const plain = plainNumber(reading.value);
  return plain === field.text.trim() ? undefined : `Read as ${plain}`;
}
