import type { IncomingHttpHeaders } from 'node:http';
import { Inject, Injectable } from '@nestjs/common';
import { GATEWAY_OPTIONS, type GatewayOptions } from '../options.ts';
import { Problem } from './problem.ts';

const LOOPBACK = /^(localhost|127(\.\d{1,3}){3}|\[?::1\]?)$/;

/** Keeps web pages from reaching a route, by their own name or by one that they pointed at this machine. */
@Injectable()
export class SiteCheck {
  private readonly listed: readonly string[];
  /** A server on a network cannot know the names by which it is reached, unless it is told them. */
  private readonly anyHost: boolean;

  constructor(@Inject(GATEWAY_OPTIONS) { mcp }: GatewayOptions) {
    this.listed = mcp?.hosts ?? [];
    this.anyHost = mcp !== undefined && this.listed.length === 0 && !LOOPBACK.test(mcp.boundTo);
  }

  check({ host = '', origin }: IncomingHttpHeaders): void {
    if (!this.anyHost && !this.allows(`http://${host}`)) throw notAllowed('Host', host);
    if (origin !== undefined && !this.allows(origin)) throw notAllowed('Origin', origin);
  }

  private allows(url: string): boolean {
    if (!URL.canParse(url)) return false;
    const { hostname } = new URL(url);
    return LOOPBACK.test(hostname) || this.listed.includes(hostname);
  }
}

function notAllowed(header: string, value: string): Problem {
  return new Problem(403, `The ${header} ${JSON.stringify(value)} is not among BELAY_MCP_HOSTS.`);
}
