import {
  QueryClient,
  useMutation,
  useQuery,
  type UseMutationResult,
  type UseQueryResult,
} from '@tanstack/react-query';

const STORED_KEY = 'belay.key';
const ANSWER_WITHIN_MS = 30_000;

/** A `status` of 0 means that no answer came. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

function isOutage(error: unknown): boolean {
  return error instanceof ApiError && [0, 502, 503, 504].includes(error.status);
}

export const queries = new QueryClient({
  defaultOptions: {
    // The server is often on this machine, so being offline says nothing about reaching it.
    queries: { retry: false, networkMode: 'always' },
    mutations: { networkMode: 'always', onSettled: () => void queries.invalidateQueries() },
  },
});

export function storedKey(): string | null {
  return localStorage.getItem(STORED_KEY);
}

export function storeKey(key: string | null): void {
  if (key === null) localStorage.removeItem(STORED_KEY);
  else localStorage.setItem(STORED_KEY, key);
  queries.clear();
  dispatchEvent(new Event('storage'));
}

export interface Sending {
  readonly method?: 'GET' | 'POST' | 'DELETE';
  readonly body?: object;
  readonly key?: string | null;
  readonly headers?: Record<string, string>;
  readonly signal?: AbortSignal;
}

export async function send(path: string, sending: Sending = {}): Promise<Response> {
  const {
    body,
    method = body ? 'POST' : 'GET',
    key = storedKey(),
    signal = AbortSignal.timeout(ANSWER_WITHIN_MS),
  } = sending;
  const headers = {
    ...(key !== null && { authorization: `Bearer ${key}` }),
    ...(body && { 'content-type': 'application/json' }),
    ...sending.headers,
  };
  const response = await fetch(`/api${path}`, {
    method,
    headers,
    signal,
    ...(body && { body: JSON.stringify(body) }),
  }).catch(() => {
    throw new ApiError(0, 'Belay cannot be reached.');
  });
  if (response.ok) return response;
  const problem: { detail?: string } = await response.json().catch(() => ({}));
  throw new ApiError(response.status, problem.detail ?? `Belay answered with the status ${response.status}.`);
}

/** Answers are trusted to fit their types: the gateway that gives them was built with this code. */
export async function ask<Answer>(path: string, sending?: Sending): Promise<Answer> {
  return (await send(path, sending)).json();
}

/** Saves what `path` gives as a file. */
export async function download(path: string, name: string, sending?: Sending): Promise<void> {
  const href = URL.createObjectURL(await (await send(path, sending)).blob());
  Object.assign(document.createElement('a'), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export function withQuery(path: string, query: Record<string, string | number | null | undefined>): string {
  const pairs = Object.entries(query).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
  return pairs.length === 0 ? path : `${path}?${new URLSearchParams(pairs).toString()}`;
}

export const LIVE = 2000;
export const SLOW = 10_000;

/** Reads `path`, unless it is false; again after every change, every `everyMs`, and until an outage is over. */
export function useApi<Answer>(path: string | false, everyMs?: number): UseQueryResult<Answer> {
  return useQuery({
    queryKey: [path],
    queryFn: () => ask<Answer>(String(path)),
    enabled: path !== false,
    refetchInterval: ({ state }) => (isOutage(state.error) ? LIVE : (everyMs ?? false)),
  });
}

export function useAction<Input = void, Answer = unknown>(
  act: (input: Input) => Promise<Answer>,
): UseMutationResult<Answer, Error, Input> {
  return useMutation({ mutationFn: act });
}

/** Makes a submission safe to repeat. `randomUUID` is missing over plain HTTP. */
export function newId(): string {
  return `console-${crypto.getRandomValues(new BigUint64Array(2)).join('')}`;
}
