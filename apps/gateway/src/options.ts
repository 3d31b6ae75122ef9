export interface GatewayOptions {
  readonly adminKey: string;
  /** Belay's own version, as the OpenAPI document states it. */
  readonly version: string;
  /** The folder that holds the built console. */
  readonly consoleDir?: string;
  /** The code of a link that signs one browser in, until a time in milliseconds. */
  readonly signIn?: { readonly code: string; readonly expiresAt: number } | undefined;
  /** For each key. Default `LIMITS.requestsPerSecond`. */
  readonly requestsPerSecond?: number | undefined;
  /** Without it, the MCP endpoint is for loopback only. */
  readonly mcp?: {
    /** The address that the server listens on. */
    readonly boundTo: string;
    /** Names besides loopback that `Host` and `Origin` may hold. */
    readonly hosts: readonly string[];
    /** How long a call is waited for before it answers `pending`. */
    readonly waitMs: number | undefined;
  };
}

export const GATEWAY_OPTIONS = Symbol('GatewayOptions');
