import { Controller, Inject } from '@nestjs/common';
import { z } from 'zod';
import { route, Serve, type Answer, type Call } from '../http/route.ts';
import { GATEWAY_OPTIONS, type GatewayOptions } from '../options.ts';
import { openApiDocument } from './document.ts';

const OPENAPI = route({
  name: 'readOpenApi',
  summary: 'Read this document',
  method: 'GET',
  path: '/api/openapi.json',
  access: 'public',
  answer: z.looseObject({}),
});

@Controller()
export class OpenApiController {
  /** Made on first use, which keeps it out of the start-up time. */
  private document: Record<string, unknown> | undefined;

  constructor(@Inject(GATEWAY_OPTIONS) private readonly options: GatewayOptions) {}

  @Serve(OPENAPI)
  async openApi({ reply }: Call<typeof OPENAPI>): Answer<typeof OPENAPI> {
    this.document ??= openApiDocument(reply.server.declaredRoutes, this.options.version);
    return this.document;
  }
}
