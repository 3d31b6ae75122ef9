// What a model's server says of itself, for `belay doctor`.
import { z } from 'zod';
import type { ClockReading, Environment, ModelConfig } from '@belay/contracts';
import { resolveEndpoint, resolveModel } from './settings.ts';

export interface ModelServerFacts {
  /** In tokens. Only Ollama tells, and only of a model that it has loaded. */
  readonly window?: number | undefined;
  readonly clock?: ClockReading | undefined;
}

const MOST_BYTES = 1024 * 1024;
const PATIENCE_MS = 5000;

const loadedModels = z.object({
  models: z.array(z.object({ name: z.string(), context_length: z.int().positive().optional() })),
});

/** Never rejects: most servers have no such route, and their refusal still tells the time. */
export async function askModelServer(
  config: ModelConfig,
  environment: Environment,
  signal: AbortSignal,
): Promise<ModelServerFacts> {
  const { createDispatcher } = await import('@belay/outbound');
  const dispatcher = createDispatcher(environment, { maxResponseSize: MOST_BYTES });
  try {
    const { baseUrl, host, apiKey, headers } = resolveEndpoint(config, environment);
    const { origin, pathname } = new URL(`${baseUrl.replace(/\/v1$/, '')}/api/ps`);
    const askedAt = Date.now();
    const response = await dispatcher.request({
      origin,
      path: pathname,
      method: 'GET',
      headers: { ...(apiKey && { authorization: `Bearer ${apiKey}` }), ...headers },
      signal: AbortSignal.any([signal, AbortSignal.timeout(PATIENCE_MS)]),
    });
    const time = Date.parse(String(response.headers['date']));
    const clock = Number.isNaN(time) ? undefined : { server: host, time, askedAt, answeredAt: Date.now() };
    const listed = loadedModels.safeParse(await response.body.json().catch(() => undefined)).data?.models;
    const wanted = fullName(resolveModel(config, environment));
    return { clock, window: listed?.find(({ name }) => fullName(name) === wanted)?.context_length };
  } catch {
    return {};
  } finally {
    await dispatcher.destroy();
  }
}

function fullName(model: string): string {
  return (/:[^/]+$/.test(model) ? model : `${model}:latest`).toLowerCase();
}
