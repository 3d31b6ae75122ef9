export interface GatewayOptions {
  readonly adminKey: string;
  /** Belay's own version, as `/` and the OpenAPI document state it. */
  readonly version: string;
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
