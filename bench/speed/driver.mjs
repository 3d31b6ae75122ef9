// Submits runs over HTTP, and fails unless the world saw exactly the right calls for each.
import { Agent, request } from 'undici';
import { cpuMs } from './processes.mjs';

const dispatcher = new Agent({ headersTimeout: 0, bodyTimeout: 0 });
let batchesMade = 0;

export async function post(url, body, headers = {}) {
  const options = { method: 'POST', headers: { 'content-type': 'application/json', ...headers }, dispatcher };
  return jsonOf(url, await request(url, { ...options, body: JSON.stringify(body) }));
}

export async function get(url, headers) {
  return jsonOf(url, await request(url, { headers, dispatcher }));
}

async function jsonOf(url, response) {
  const text = await response.body.text();
  if (response.statusCode >= 300) throw new Error(`${url} answered ${response.statusCode}: ${text}`);
  return JSON.parse(text);
}

export function percentile(values, share) {
  return values.toSorted((a, b) => a - b)[Math.floor((values.length - 1) * share)];
}

export const sum = (slices, field) => slices.reduce((total, slice) => total + slice[field], 0);

/** Gives each subject's slices. They take turns, since a shared machine changes speed from one minute to the next. */
export async function inTurns(subjects, turns, takeSlice) {
  const slices = subjects.map(() => []);
  for (let turn = 0; turn < turns; turn++) {
    for (const [index, subject] of subjects.entries()) slices[index].push(await takeSlice(subject));
  }
  return slices;
}

/** Calls `send` with each number below `count`, 64 at a time. */
export async function sendMany(count, send) {
  let sent = 0;
  const client = async () => {
    while (sent < count) await send(sent++);
  };
  await Promise.all(Array.from({ length: 64 }, client));
}

/** Each client starts a run as soon as its last has ended, until `seconds` have passed or `runs` have been started. */
export async function drive(
  subject,
  world,
  { clients, seconds = Infinity, runs = Infinity, toolCalls = 5, rampMs = 0 },
) {
  const [batch, ids, latencies] = [`r${process.pid}.${batchesMade++}-`, [], []];
  const [startedAt, cpuBefore] = [performance.now(), cpuMs(subject.pids)];
  const client = async (_, index) => {
    if (rampMs > 0) await new Promise((resolve) => setTimeout(resolve, (rampMs * index) / clients));
    while (ids.length < runs && performance.now() - startedAt < seconds * 1000) {
      const [id, sentAt] = [batch + ids.length, performance.now()];
      ids.push(id);
      await subject.run(`${id} ${toolCalls}`);
      latencies.push(performance.now() - sentAt);
    }
  };
  await Promise.all(Array.from({ length: clients }, client));
  const [elapsedMs, cpu] = [performance.now() - startedAt, cpuMs(subject.pids) - cpuBefore];

  const { wrong, strangers, gaps } = await post(`${world.url}/judge`, { batch, ids, toolCalls });
  if (wrong > 0 || strangers > 0)
    throw new Error(
      `${wrong} of ${ids.length} runs made the wrong calls, and ${strangers} were not asked for.`,
    );
  return { runs: ids.length, elapsedMs, cpuMs: cpu, latencies, gaps };
}
