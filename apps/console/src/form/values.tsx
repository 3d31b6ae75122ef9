// Values for someone who has never seen JSON: whole, under their schema's names, and with any edit marked.
import type { Json, JsonObject } from '@belay/contracts';
import { isLongInteger } from '@belay/contracts/numbers';
import type { ReactNode } from 'react';
import { isObject, visible } from '../format.ts';
import { pathTo } from './fields.ts';
import { byContent, byPosition } from './list-edit.ts';
import { plainNumber } from './read-number.ts';
import { descriptionOf, itemOf, membersOf, own, shapeOf, type Member, type Shape } from './shape.ts';

interface Props {
  readonly schema: JsonObject;
  readonly value: JsonObject;
  /** What the value was before an edit. */
  readonly before?: JsonObject | undefined;
  /** More about the value at a path such as `items.0.sku`. */
  readonly beside?: (path: string) => ReactNode;
}

interface ValueProps extends Pick<Props, 'beside'> {
  readonly shape: Shape;
  readonly path: string;
  readonly value: Json | undefined;
  readonly before: Json | undefined;
}

interface Row extends Member {
  readonly now: Json | undefined;
  readonly was: Json | undefined;
}

const LOOKS_LIKE_ANOTHER = /^(|\s.*|.*\s|-?[\d.,]+|Yes|No|None|Empty|true|false|null)$/s;

export function Values({ schema, value, before = value, beside }: Props): ReactNode {
  if (Object.keys({ ...before, ...value }).length === 0) return <p className="muted">No details</p>;
  return (
    <Rows shape={shapeOf(schema, schema, value)} path="" value={value} before={before} beside={beside} />
  );
}

/** Text is quoted only where it could pass for something else, so that `"5"` differs from `5`. */
export function inWords(value: Json, { schema, kind }: Pick<Shape, 'schema' | 'kind'>): string {
  if (typeof value === 'boolean') return value ? 'Yes' : 'No';
  // A whole number may be an id or a year.
  if (typeof value === 'number') return plainNumber(value, schema['type'] === 'number');
  if (typeof value !== 'string') return value === null ? 'None' : 'Empty';
  const isClear =
    isLongInteger(value) ||
    ((kind === 'choice' || schema['type'] === 'string') && value.trim() === value && value !== '');
  return visible(!isClear && LOOKS_LIKE_ANOTHER.test(value) ? `“${value}”` : value);
}

function hasParts(value: Json | undefined): value is Json[] | JsonObject {
  return typeof value === 'object' && value !== null && Object.keys(value).length > 0;
}

function itemsOf(shape: Shape, list: Json[], before: Json[]): Row[] {
  const isTuple = Array.isArray(shape.schema['prefixItems'] ?? shape.schema['items']);
  const places = isTuple ? byPosition(list.length, before.length) : byContent(list, before);
  return places.map(([index, indexBefore]) => {
    const [now, was] = [list[index ?? -1], before[indexBefore ?? -1]];
    const item = itemOf(shape, index ?? indexBefore ?? 0, now ?? was);
    // Its number and its path may now be another item's.
    const removed = { name: `removed-${item.name}`, label: `Former ${item.label.toLowerCase()}` };
    return { ...item, ...(index === undefined && removed), now, was };
  });
}

function Rows({ shape, path, value, before, beside }: ValueProps): ReactNode {
  const rows = Array.isArray(value)
    ? itemsOf(shape, value, Array.isArray(before) ? before : [])
    : membersOf(shape, { ...(isObject(before) && before), ...(isObject(value) && value) }).map(
        (member): Row => ({ ...member, now: own(value, member.name), was: own(before, member.name) }),
      );
  return (
    <dl className="values">
      {rows.map(({ name, label, shape: inner, now, was }) => {
        const at = pathTo(path, name);
        if (now === undefined && was === undefined) return null;
        return (
          <div key={name} className={hasParts(now ?? was) ? 'nested' : undefined}>
            <dt>
              {visible(label)}
              {descriptionOf(inner) && <small>{visible(descriptionOf(inner))}</small>}
            </dt>
            <dd>
              <Value shape={inner} path={at} value={now} before={was} beside={beside} />
              {beside?.(at)}
            </dd>
          </div>
        );
      })}
    </dl>
  );
}

function Value(props: ValueProps): ReactNode {
  const { shape, path, value, before } = props;
  if (hasParts(value) && hasParts(before) && Array.isArray(value) === Array.isArray(before))
    return <Rows {...props} />;
  if (value !== undefined && JSON.stringify(value) === JSON.stringify(before))
    return <bdi>{inWords(value, shape)}</bdi>;
  const whole = (it: Json): ReactNode => <Value shape={shape} path={path} value={it} before={it} />;
  return (
    <>
      {value !== undefined && <ins>{whole(value)}</ins>}
      <span className="edited">
        {before === undefined ? 'Added' : value === undefined ? 'Removed: ' : 'Edited from '}
        {before !== undefined && <del>{whole(before)}</del>}
      </span>
    </>
  );
}
