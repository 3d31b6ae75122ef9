import { boundedJson, json, LIMITS, RefusedError, type DefinitionVersion } from '@belay/contracts';
import { LedgerClient, PLATFORM, type Platform } from '@belay/service';
import { Controller, Inject } from '@nestjs/common';
import type { Caller } from '../auth/access.ts';
import { Problem } from '../http/problem.ts';
import { route, Serve, type Answer, type Call } from '../http/route.ts';
import { GATEWAY_OPTIONS, type GatewayOptions } from '../options.ts';
import { McpCalls } from './calls.ts';

const EXCHANGE = route({
  name: 'mcp',
  summary: 'Speak MCP over Streamable HTTP, with a key that is tied to an mcp_external definition',
  method: 'POST',
  path: '/api/mcp',
  access: 'key',
  checksSite: true,
  body: boundedJson,
  bodyBytes: LIMITS.intentBytes,
  statuses: { 200: 'A JSON-RPC response, alone or as a server-sent event', 202: 'A notification was taken' },
  answer: json,
  raw: 'application/json',
});

@Controller()
export class McpController {
  constructor(
    @Inject(PLATFORM) private readonly platform: Platform,
    @Inject(GATEWAY_OPTIONS) private readonly options: GatewayOptions,
    private readonly ledger: LedgerClient,
    private readonly calls: McpCalls,
  ) {}

  @Serve(EXCHANGE)
  async exchange({ caller, body, reply }: Call<typeof EXCHANGE>): Answer<typeof EXCHANGE> {
    const pinned = await this.definitionOf(caller);
    // The SDK is slow to load, and most gateways never need it.
    const { serveExchange } = await import('./server.ts');
    const { ledger, calls, options, platform } = this;
    reply.hijack();
    await serveExchange(
      { caller, pinned, response: reply.raw },
      { ledger, calls, version: options.version, logger: platform.logger },
      body,
    );
    return undefined;
  }

  private async definitionOf({ actor, within }: Caller): Promise<DefinitionVersion> {
    const needed = 'MCP needs a key that is tied to a definition with driver mcp_external';
    const [name, ...others] = within ?? [];
    if (name === undefined || others.length > 0)
      throw new Problem(403, `${needed}, and the key ${actor.name} is tied to ${name ? 'several' : 'none'}.`);
    const pinned = await this.ledger.ask('read_definition', { name }).catch((error: unknown) => {
      const unknown = error instanceof RefusedError && error.refusal.code === 'not_found';
      throw unknown ? new Problem(403, `${needed}, and ${name} is not published.`) : error;
    });
    const { driver } = pinned.definition;
    if (driver !== 'mcp_external') throw new Problem(403, `${needed}, and ${name} has driver ${driver}.`);
    return pinned;
  }
}
