import { isLoopback } from '@belay/contracts';
import type { IncomingHttpHeaders } from 'node:http';
import { Inject, Injectable } from '@nestjs/common';
import { GATEWAY_OPTIONS, type GatewayOptions } from '../options.ts';
import { Problem } from './problem.ts';

/** Keeps web pages from reaching a route, by their own name or by one that they pointed at this machine. */
@Injectable()
export class SiteCheck {
  private readonly listed: readonly string[];
  /** A server on a network cannot know the names by which it is reached, unless it is told them. */
  private readonly anyHost: boolean;

  constructor(@Inject(GATEWAY_OPTIONS) { mcp }: GatewayOptions) {
    this.listed = mcp?.hosts ?? [];
    this.anyHost = mcp !== undefined && this.listed.length === 0 && !isLoopback(mcp.boundTo);
  }

  check({ host = '', origin }: IncomingHttpHeaders): void {
    if (!this.anyHost && !this.allows(`http://${host}`)) throw notAllowed('Host', host);
    if (origin !== undefined && !this.allows(origin)) throw notAllowed('Origin', origin);
  }

  private allows(url: string): boolean {
    if (!URL.canParse(url)) return false;
    const { hostname } = new URL(url);
    return isLoopback(hostname) || this.listed.includes(hostname);
  }
}

function notAllowed(header: string, value: string): Problem {
  return new Problem(403, `The ${header} ${JSON.stringify(value)} is not among BELAY_MCP_HOSTS.`);
}
