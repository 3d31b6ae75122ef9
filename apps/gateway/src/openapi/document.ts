import type { z } from 'zod';
import { PROBLEM_MEDIA_TYPE, problemDocument } from '../http/problem.ts';
import { PATH_PARAMETER, pathsOf, statusesOf, type Route } from '../http/route.ts';
import { Components } from './components.ts';

/** OpenAPI 3.1 for exactly these routes. */
export function openApiDocument(routes: Iterable<Route>, version: string): Record<string, unknown> {
  const components = new Components();
  const paths: Record<string, Record<string, object>> = {};
  for (const route of routes) {
    if (route.unlisted) continue;
    for (const path of pathsOf(route)) {
      const operationId = path === route.path ? route.name : `${route.name}ByAlias`;
      (paths[path] ??= {})[route.method.toLowerCase()] = { operationId, ...operation(route, components) };
    }
  }
  return {
    openapi: '3.1.0',
    info: { title: 'Belay', version },
    paths,
    components: {
      schemas: components.schemas,
      securitySchemes: {
        session: { type: 'http', scheme: 'bearer', description: 'A token from POST /api/sessions.' },
        key: { type: 'http', scheme: 'bearer' },
      },
    },
  };
}

function operation(route: Route, components: Components): object {
  const { summary, access, path, query, headers, body } = route;
  return {
    summary,
    ...(route.global && { description: 'A key that is tied to a definition is refused.' }),
    security: securityOf(access),
    parameters: [
      ...[...path.matchAll(PATH_PARAMETER)].map(([, name]) => ({
        name,
        in: 'path',
        required: true,
        schema: { type: 'string' },
      })),
      ...parameters('query', query, components),
      ...parameters('header', headers, components),
    ],
    ...(body && {
      requestBody: {
        required: !body.safeParse(undefined).success,
        content: { 'application/json': { schema: components.describe(body) } },
      },
    }),
    responses: responses(route, components),
  };
}

function securityOf(access: Route['access']): object[] {
  if (access === 'public') return [];
  return [access === 'session' ? { session: [] } : { key: access === 'key' ? [] : [access] }];
}

function parameters(place: string, fields: z.ZodObject | undefined, components: Components): object[] {
  if (fields === undefined) return [];
  const { properties = {}, required = [] } = components.describeFields(fields);
  return Object.entries(properties).map(([name, schema]) => ({
    name,
    in: place,
    required: required.includes(name),
    schema,
  }));
}

function responses(route: Route, components: Components): object {
  const content = { [route.raw ?? 'application/json']: { schema: components.describe(route.answer) } };
  const successes = statusesOf(route).map(([status, description]): [string, object] => [
    status,
    status === '204' ? { description } : { description, content },
  ]);
  const problem = { [PROBLEM_MEDIA_TYPE]: { schema: components.describe(problemDocument) } };
  return { ...Object.fromEntries(successes), default: { description: 'An error', content: problem } };
}
