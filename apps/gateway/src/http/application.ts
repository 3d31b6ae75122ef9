import { LIMITS } from '@belay/contracts';
import { PLATFORM, type Platform } from '@belay/service';
import type { DynamicModule, Type } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { FastifyAdapter, type NestFastifyApplication } from '@nestjs/platform-fastify';
import type { FastifyInstance, RouteOptions } from 'fastify';
import { authorize } from '../auth/access.ts';
import { Authenticator } from '../auth/authenticator.ts';
import { ChatSessions, isSessionToken } from '../auth/chat-sessions.ts';
import { allowOrigins } from './cors.ts';
import { ProblemFilter, refuseMalformedRequest, refuseMalformedUrl, refuseUnknownRoute } from './failures.ts';
import { parseJsonBody } from './json-body.ts';
import { Problem } from './problem.ts';
import type { Route } from './route.ts';
import { SiteCheck } from './site-check.ts';

/** The longest is the ticket in a chat's link to an attachment, which passes 512 if its agent's name is long. */
const LONGEST_PATH_SEGMENT = 1024;
/** For a request to arrive. It does not limit a wait or an event stream. */
const REQUEST_TIMEOUT_MS = 120_000;
/** How long answers in progress may hold up a close. */
const CLOSE_GRACE_MS = 2000;
const IDLE_SWEEP_MS = 20;

/** The Nest application for a root module that imports `PlatformModule`. The caller starts and closes it. */
export async function createHttpApplication(
  rootModule: Type | DynamicModule,
  corsOrigins: readonly string[] = [],
): Promise<NestFastifyApplication> {
  const adapter = new FastifyAdapter({
    bodyLimit: LIMITS.bodyBytes,
    requestTimeout: REQUEST_TIMEOUT_MS,
    routerOptions: { maxParamLength: LONGEST_PATH_SEGMENT },
    frameworkErrors: refuseMalformedUrl,
    clientErrorHandler: refuseMalformedRequest,
    // Its 503 is no problem document, and a request that has already arrived may as well be answered.
    return503OnClosing: false,
    // Middleware would run outside the access checks, and costs every request some time.
    skipMiddie: true,
  });
  // oxlint-disable-next-line no-unsafe-class-instance-assignment -- Nest declares its options as a class
  const app = await NestFactory.create<NestFastifyApplication>(rootModule, adapter, {
    logger: false,
    abortOnError: false,
    bodyParser: false,
  });
  app.useGlobalFilters(new ProblemFilter(app.get<symbol, Platform>(PLATFORM).logger));

  const server = adapter.getInstance<FastifyInstance>();
  server.decorate('declaredRoutes', new Set<Route>());
  server.decorateRequest('caller', undefined);
  server.decorateRequest('guest', undefined);
  server.removeAllContentTypeParsers();
  server.addContentTypeParser('*', { parseAs: 'buffer' }, parseJsonBody);
  server.addHook('onRequest', allowOrigins(corsOrigins));
  server.addHook('onRequest', refuseUnknownRoute);
  server.addHook('onRoute', (options) => void server.declaredRoutes.add(protect(options, app)));
  server.addHook('preClose', async () => hurryClose(server));
  return app;
}

/** Denies by default: every route passes through here, and one that declares no access stops the start. */
function protect(options: RouteOptions, app: NestFastifyApplication): Route {
  const route = options.config?.route;
  if (route === undefined)
    throw new Error(`The route ${options.url} declares no access; serve it with @Serve.`);
  if (route.bodyBytes !== undefined) options.bodyLimit = route.bodyBytes;
  const { access } = route;
  if (access === 'public') return route;
  if (access === 'session') {
    const sessions = app.get(ChatSessions);
    options.onRequest = async (request, reply): Promise<void> => {
      request.guest = await sessions.identify(request.headers.authorization, reply.raw);
    };
    return route;
  }
  const authenticator = app.get(Authenticator);
  const site = route.checksSite && app.get(SiteCheck);
  // A hook and not a Nest guard, which would run only after the whole body had been read.
  options.onRequest = async (request): Promise<void> => {
    site?.check(request.headers);
    if (isSessionToken(request.headers.authorization))
      throw new Problem(403, "A session's token opens only the routes under /api/chat.");
    request.caller = authorize(await authenticator.identify(request), { ...route, access });
  };
  return route;
}

/** Node closes only the connections that are idle at this instant, and would wait for the rest to time out. */
function hurryClose({ server }: FastifyInstance): void {
  if (!server.listening) return;
  const sweep = setInterval(() => server.closeIdleConnections(), IDLE_SWEEP_MS);
  const giveUp = setTimeout(() => server.closeAllConnections(), CLOSE_GRACE_MS);
  server.once('close', () => {
    clearInterval(sweep);
    clearTimeout(giveUp);
  });
}
