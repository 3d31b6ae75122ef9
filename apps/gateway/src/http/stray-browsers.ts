import type { FastifyReply, FastifyRequest } from 'fastify';

declare module 'fastify' {
  interface FastifyInstance {
    /** Gives the console's page, and sets its status and headers. Only a server that has a console has this. */
    consolePage?: (reply: FastifyReply) => Promise<string | undefined>;
  }
}

const FOR_PROGRAMS = /^\/(api|assets)($|[/?])/;

/** Answers a person who has mistyped an address with the console, which says so. Anyone else gets `refuse`. */
export function showPageOr(
  refuse: () => void,
  { method, url, headers, server }: FastifyRequest,
  reply: FastifyReply,
): void {
  const wantsPage = ['GET', 'HEAD'].includes(method) && headers.accept?.includes('text/html');
  if (!wantsPage || FOR_PROGRAMS.test(url) || !server.consolePage) return refuse();
  void server.consolePage(reply).then((page) => {
    if (page === undefined) return refuse();
    return void reply.type('text/html; charset=utf-8').send(page);
  }, refuse);
}
