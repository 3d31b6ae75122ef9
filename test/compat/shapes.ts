// The HTTP API and the events as named JSON Schemas, and what a change to them would break.
import * as contracts from '@belay/contracts';
import { z } from 'zod';

/** Who makes a value: a caller, Belay, or both, as with an event that one release writes and the next reads. */
type Flow = 'in' | 'out' | 'both';
export type Shapes = Record<string, { flow?: Flow; schema: object }>;

const UPPER_BOUNDS = ['maximum', 'exclusiveMaximum', 'maxLength', 'maxItems'];
const LOWER_BOUNDS = ['minimum', 'exclusiveMinimum', 'minLength', 'minItems'];

function operationShapes(route, { parameters, requestBody, responses, security }) {
  const properties = Object.fromEntries(parameters.map(({ name, schema }) => [name, schema]));
  const required = parameters.filter((it) => it.required).map(({ name }) => name);
  const body = requestBody?.content['application/json'].schema;
  const needed = security.flatMap((scheme) => Object.entries(scheme).flat(2)).join(' ');
  // A route that takes any key takes one with whichever scope it once asked for.
  const scope =
    needed === 'key'
      ? { enum: [needed, ...contracts.SCOPES.map((name) => `key ${name}`)] }
      : { const: needed };
  const request = {
    properties: { scope, parameters: { properties, required }, ...(body && { body }) },
    required: requestBody?.required ? ['body'] : [],
  };
  const answers = Object.entries(responses).flatMap(([status, { content = { none: { schema: {} } } }]) =>
    Object.entries(content).map(([type, { schema }]) => [
      `${route} ${status} ${type}`,
      { flow: 'out', schema },
    ]),
  );
  return [[route, { flow: 'in', schema: request }], ...answers];
}

export function httpShapes({ paths, components }): Shapes {
  return Object.fromEntries([
    ...Object.entries(components.schemas).map(([name, schema]) => [
      `#/components/schemas/${name}`,
      { schema },
    ]),
    ...Object.entries(paths).flatMap(([path, methods]) =>
      Object.entries(methods).flatMap(([method, it]) =>
        operationShapes(`${method.toUpperCase()} ${path}`, it),
      ),
    ),
  ]);
}

export function eventShapes(): Shapes {
  const bodies = Object.entries(contracts)
    .filter(([name]) => /(Event|Claim)Body$/.test(name))
    .flatMap(([, body]) => body.options ?? [body]);
  const named = [['envelope', contracts.runEnvelope], ...bodies.map((body) => [body.shape.type.value, body])];
  return Object.fromEntries(
    named.map(([name, body]) => [
      name,
      { flow: 'both', schema: z.toJSONSchema(body, { io: 'input', unrepresentable: 'any' }) },
    ]),
  );
}

/** A schema's alternatives, each with at most one type and one value. */
function branchesOf(schema, shapes) {
  if (schema.$ref in shapes) return branchesOf(shapes[schema.$ref].schema, shapes);
  const { anyOf, oneOf = anyOf, enum: values, ...rest } = schema;
  if (oneOf) return oneOf.flatMap((branch) => branchesOf(branch, shapes));
  if (values) return values.map((value) => ({ ...rest, const: value }));
  return [rest.type].flat().map((type) => ({ ...rest, type }));
}

function takesType(wide, narrow) {
  return (
    wide.type === undefined ||
    wide.type === narrow.type ||
    (wide.type === 'number' && narrow.type === 'integer')
  );
}

function narrowings(before, now) {
  return [
    ...UPPER_BOUNDS.filter((bound) => now[bound] < (before[bound] ?? Infinity)),
    ...LOWER_BOUNDS.filter((bound) => now[bound] > (before[bound] ?? -Infinity)),
    ...['pattern', 'format'].filter((rule) => now[rule] !== undefined && now[rule] !== before[rule]),
    ...(now.additionalProperties === false && before.additionalProperties !== false
      ? ['additionalProperties']
      : []),
  ];
}

/** One sentence for each removal or narrowing. Additions of routes, events, optional fields and values pass. */
export function breakingChanges(released: Shapes, current: Shapes): string[] {
  function compare(before, now, flow, at) {
    const [olds, news] = [branchesOf(before, released), branchesOf(now, current)];
    const lost = olds.flatMap((old) => {
      const heirs = news.filter(
        (it) =>
          (takesType(it, old) || (flow === 'out' && takesType(old, it))) &&
          (!('const' in it) || it.const === old.const),
      );
      const [fewest] = heirs
        .map((heir) => compareBranch(old, heir, flow, at))
        .toSorted((a, b) => a.length - b.length);
      return fewest ?? [`${at} can no longer be ${old.const ?? old.type ?? 'anything'}`];
    });
    const strange = flow === 'in' ? [] : news.filter((it) => !olds.some((old) => takesType(old, it)));
    return [...lost, ...strange.map(({ type }) => `${at} may now be ${type ?? 'anything'}`)];
  }

  function compareBranch(before, now, flow, at) {
    const onlyIn = (a, b) => (a.required ?? []).filter((name) => !b.required?.includes(name));
    return [
      ...Object.entries(before.properties ?? {}).flatMap(([name, field]) =>
        now.properties?.[name]
          ? compare(field, now.properties[name], flow, `${at}.${name}`)
          : [`${at}.${name} is gone`],
      ),
      ...['items', 'additionalProperties']
        .filter((part) => before[part] && now[part])
        .flatMap((part) => compare(before[part], now[part], flow, `${at}[]`)),
      ...(flow === 'out' ? [] : onlyIn(now, before).map((name) => `${at}.${name} is now required`)),
      ...(flow === 'out' ? [] : narrowings(before, now).map((rule) => `${at} has a stricter ${rule}`)),
      ...(flow === 'in' ? [] : onlyIn(before, now).map((name) => `${at}.${name} may now be absent`)),
    ];
  }

  return Object.entries(released)
    .filter(([, { flow }]) => flow !== undefined)
    .flatMap(([name, { flow, schema }]) =>
      current[name] ? compare(schema, current[name].schema, flow, name) : [`${name} is gone`],
    );
}
