import { readFile } from 'node:fs/promises';
import { extname, join } from 'node:path';
import { Controller, Inject, type OnModuleInit } from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import type { FastifyInstance, FastifyReply } from 'fastify';
import { z } from 'zod';
import { Problem } from '../http/problem.ts';
import { PATH_PARAMETER, route, Serve, type Answer, type Call } from '../http/route.ts';
import { GATEWAY_OPTIONS, type GatewayOptions } from '../options.ts';
import { CALLBACK_PATH } from '../people/oidc.routes.ts';

const FILE = { method: 'GET', access: 'public', unlisted: true, answer: z.string() } as const;

const PAGE = route({
  ...FILE,
  name: 'readConsole',
  summary: 'The console, at the URL of each of its views',
  path: '/',
  alias: ['/runs', '/approvals', '/definitions', '/budgets', '/keys', '/privacy']
    .flatMap((page) => [page, `${page}/{id}`])
    .concat('/threads/{definition}/{thread}', CALLBACK_PATH),
  raw: 'text/html; charset=utf-8',
});

/** The router takes no slash at the end of a path, but the console does. */
const VIEW_WITH_SLASH = new RegExp(`^(${PAGE.alias.join('|').replace(PATH_PARAMETER, '[^/?]+')})/($|\\?)`);

const ASSET = route({
  ...FILE,
  name: 'readConsoleAsset',
  summary: "One of the console's files",
  path: '/assets/{file}',
  raw: 'application/octet-stream',
});

const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self' blob:",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
];

const HEADERS = {
  'content-security-policy': POLICY.join('; '),
  'x-content-type-options': 'nosniff',
  'referrer-policy': 'no-referrer',
};

const ASSET_NAME = /^[\w-]+\.\w+$/;
const MEDIA_TYPES: Readonly<Record<string, string>> = {
  '.js': 'text/javascript; charset=utf-8',
  '.css': 'text/css; charset=utf-8',
  '.svg': 'image/svg+xml',
};

@Controller()
export class ConsoleController implements OnModuleInit {
  constructor(
    @Inject(GATEWAY_OPTIONS) private readonly options: GatewayOptions,
    private readonly host: HttpAdapterHost,
  ) {}

  onModuleInit(): void {
    this.host.httpAdapter.getInstance<FastifyInstance>().consolePage = (reply) =>
      this.#page(reply.code(VIEW_WITH_SLASH.test(reply.request.url) ? 200 : 404));
  }

  @Serve(PAGE)
  async page({ reply }: Call<typeof PAGE>): Answer<typeof PAGE> {
    const text = await this.#page(reply);
    if (text === undefined) throw new Problem(404, 'This build of Belay has no console.');
    return text;
  }

  @Serve(ASSET)
  async asset({ reply, params: { file } }: Call<typeof ASSET>): Answer<typeof ASSET> {
    const type = ASSET_NAME.test(file) ? MEDIA_TYPES[extname(file)] : undefined;
    const text = type && (await this.#read(join('assets', file)));
    if (type === undefined || text === undefined) throw new Problem(404, `The console has no file ${file}.`);
    // Each name holds a hash of the file.
    void reply.type(type).headers({ ...HEADERS, 'cache-control': 'max-age=31536000, immutable' });
    return text;
  }

  async #page(reply: FastifyReply): Promise<string | undefined> {
    void reply.headers({ ...HEADERS, 'cache-control': 'no-cache' });
    return this.#read('index.html');
  }

  async #read(path: string): Promise<string | undefined> {
    const { consoleDir } = this.options;
    return consoleDir && readFile(join(consoleDir, path), 'utf8').catch(() => undefined);
  }
}
