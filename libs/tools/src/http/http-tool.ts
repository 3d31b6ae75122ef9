import type { Environment, HttpConnection, JsonObject, ToolOutcome } from '@belay/contracts';
import type { Dispatcher } from 'undici';
import type { Attempt } from '../attempt.ts';
import { exchange, type Exchange } from './exchange.ts';
import type { Logins } from './oauth.ts';
import { outcomeOf } from './outcome.ts';
import { buildRequest, type HttpRequest } from './request.ts';

export interface HttpSurroundings {
  readonly environment: Environment;
  readonly dispatcher: Dispatcher;
  readonly logins: Logins;
}

export async function performHttp(
  connection: HttpConnection,
  input: JsonObject,
  attempt: Attempt,
  { environment, dispatcher, logins }: HttpSurroundings,
): Promise<ToolOutcome> {
  const { auth, method } = connection;
  const request = buildRequest(connection, input, attempt, environment);
  if (!auth) return outcomeOf(attempt.toolName, method, await exchange(dispatcher, request, attempt));

  const login = logins.of(auth, attempt);
  const send = (token: string): Promise<Exchange> => exchange(dispatcher, withToken(request, token), attempt);
  const token = await login.token();
  let sent = await send(token);
  // A 401 is sure to have had no effect, so even a write may go again.
  if (sent.end === 'answered' && sent.response.status === 401) {
    attempt.turnedAway();
    login.drop(token);
    if (!attempt.signal.aborted) sent = await send(await login.token());
  }
  return outcomeOf(attempt.toolName, method, sent);
}

function withToken(request: HttpRequest, token: string): HttpRequest {
  return { ...request, headers: { ...request.headers, authorization: `Bearer ${token}` } };
}
