// Where Node, Fastify and Nest report a failure, and how each becomes a problem document.
import { maxHeaderSize } from 'node:http';
import type { Socket } from 'node:net';
import { RefusedError, type Logger } from '@belay/contracts';
import { Catch, HttpException, type ArgumentsHost, type ExceptionFilter } from '@nestjs/common';
import { errorCodes, type FastifyError, type FastifyReply, type FastifyRequest } from 'fastify';
import { isForPages } from './cors.ts';
import { wrongMediaType } from './json-body.ts';
import { Problem, PROBLEM_MEDIA_TYPE, sendProblem } from './problem.ts';
import { showPageOr } from './stray-browsers.ts';

const METHODS = ['GET', 'HEAD', 'POST', 'DELETE'] as const;

@Catch()
export class ProblemFilter implements ExceptionFilter {
  constructor(private readonly logger: Logger) {}

  catch(error: unknown, host: ArgumentsHost): void {
    const request = host.switchToHttp().getRequest<FastifyRequest>();
    const reply = host.switchToHttp().getResponse<FastifyReply>();
    // Nest refuses a path whose parameter is empty, such as `/runs/`, though the router found it a route.
    if (error instanceof HttpException && error.getStatus() === 404) return refuseAddress(request, reply);
    const problem =
      this.hiddenRefusal(error, request) ?? Problem.of(error) ?? frameworkProblem(error, request);
    if (problem === undefined) {
      this.logger.error({ err: error, method: request.method, path: pathOf(request) }, 'A request failed.');
    }
    // Fastify would hang up on a refused body, and a client that is still sending would never see why.
    reply.removeHeader('connection');
    sendProblem(
      reply,
      problem ?? new Problem(500, 'The gateway failed unexpectedly; its log has the cause.'),
    );
  }

  /** The ledger's reasons are written for staff. A customer gets only the status, and the log gets the reason. */
  private hiddenRefusal(error: unknown, request: FastifyRequest): Problem | undefined {
    if (!(error instanceof RefusedError) || !isForPages(request.routeOptions.url ?? '')) return undefined;
    const route = request.routeOptions.config.route?.name;
    this.logger.warn({ route, reason: error.message }, "A session's request was refused.");
    const status = Problem.of(error)?.status ?? 500;
    const mayPass = status === 429 || status >= 500;
    return new Problem(
      status,
      mayPass ? 'The chat is not available now. Try again.' : 'This session cannot do that.',
    );
  }
}

function frameworkProblem(error: unknown, request: FastifyRequest): Problem | undefined {
  if (!(error instanceof HttpException)) return undefined;
  if (error.cause instanceof errorCodes.FST_ERR_CTP_BODY_TOO_LARGE) {
    return new Problem(413, `The body is larger than the limit of ${request.routeOptions.bodyLimit} bytes.`);
  }
  if (error.cause instanceof errorCodes.FST_ERR_CTP_INVALID_MEDIA_TYPE) return wrongMediaType(request);
  return new Problem(error.getStatus(), `The request could not be read: ${error.message}.`);
}

/** Runs before the body is read, so that nothing is parsed for a route that does not exist. */
export function refuseUnknownRoute(request: FastifyRequest, reply: FastifyReply, next: () => void): void {
  if (!request.is404) return next();
  const url = pathOf(request);
  const allowed = METHODS.filter((method) => request.server.findRoute({ method, url })).join(', ');
  if (allowed === '') return refuseAddress(request, reply);
  sendProblem(
    reply.header('allow', allowed),
    new Problem(405, `${url} takes ${allowed}, not ${request.method}.`),
  );
}

/** For a URL that the router cannot take apart. */
export function refuseMalformedUrl(error: FastifyError, request: FastifyRequest, reply: FastifyReply): void {
  const problem =
    error.statusCode === 414
      ? new Problem(414, 'A segment of the URL is longer than any name or id can be.')
      : new Problem(400, `The URL ${pathOf(request)} is malformed; check its percent-encoding.`);
  showPageOr(() => sendProblem(reply, problem), request, reply);
}

/** For bytes that never became a request, so that there is only the socket to answer on. */
export function refuseMalformedRequest(error: { code: string }, socket: Socket): void {
  if (socket.writable) {
    const { document } = connectionProblem(error.code);
    const body = JSON.stringify(document);
    const head = [
      `HTTP/1.1 ${document.status} ${document.title}`,
      `content-type: ${PROBLEM_MEDIA_TYPE}`,
      `content-length: ${Buffer.byteLength(body)}`,
      'connection: close',
    ];
    socket.write(`${head.join('\r\n')}\r\n\r\n${body}`);
  }
  socket.destroy();
}

function connectionProblem(code: string): Problem {
  if (code === 'ERR_HTTP_REQUEST_TIMEOUT') return new Problem(408, 'The request took too long to arrive.');
  if (code === 'HPE_HEADER_OVERFLOW') {
    return new Problem(431, `The URL and headers are larger than the limit of ${maxHeaderSize} bytes.`);
  }
  return new Problem(400, 'The request is not valid HTTP.');
}

function refuseAddress(request: FastifyRequest, reply: FastifyReply): void {
  const problem = new Problem(404, `There is no route ${request.method} ${pathOf(request)}.`);
  showPageOr(() => sendProblem(reply, problem), request, reply);
}

function pathOf({ url }: FastifyRequest): string {
  return url.split('?', 1)[0] ?? url;
}
