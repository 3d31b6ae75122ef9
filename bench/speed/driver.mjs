// Submits runs over HTTP, and fails unless the world saw exactly the right calls for each.
import { Agent, request } from 'undici';
import { cpuMs } from './processes.mjs';

const dispatcher = new Agent({ headersTimeout: 0, bodyTimeout: 0 });
let runsMade = 0;

export async function post(url, body, headers = {}) {
  const options = { method: 'POST', headers: { 'content-type': 'application/json', ...headers }, dispatcher };
  const response = await request(url, { ...options, body: JSON.stringify(body) });
  const text = await response.body.text();
  if (response.statusCode >= 300) throw new Error(`${url} answered ${response.statusCode}: ${text}`);
  return JSON.parse(text);
}

export function percentile(values, share) {
  return values.toSorted((a, b) => a - b)[Math.floor((values.length - 1) * share)];
}

/** Each client starts a run as soon as its last has ended, until `seconds` have passed or `runs` have been started. */
export async function drive(
  subject,
  world,
  { clients, seconds = Infinity, runs = Infinity, toolCalls = 5, rampMs = 0 },
) {
  const [ids, latencies] = [[], []];
  const [startedAt, cpuBefore] = [performance.now(), cpuMs(subject.pids)];
  const client = async (_, index) => {
    if (rampMs > 0) await new Promise((resolve) => setTimeout(resolve, (rampMs * index) / clients));
    while (ids.length < runs && performance.now() - startedAt < seconds * 1000) {
      const [id, sentAt] = [`r${process.pid}-${runsMade++}`, performance.now()];
      ids.push(id);
      await subject.run(`${id} ${toolCalls}`);
      latencies.push(performance.now() - sentAt);
    }
  };
  await Promise.all(Array.from({ length: clients }, client));
  const [elapsedMs, cpu] = [performance.now() - startedAt, cpuMs(subject.pids) - cpuBefore];

  const { wrong, strangers, gaps } = await post(`${world.url}/judge`, { ids, toolCalls });
  if (wrong > 0 || strangers > 0)
    throw new Error(
      `${wrong} of ${ids.length} runs made the wrong calls, and ${strangers} were not asked for.`,
    );
  return { runs: ids.length, elapsedMs, cpuMs: cpu, latencies, gaps };
}
