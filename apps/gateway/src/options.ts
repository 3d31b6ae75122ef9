/** How the console is registered at the issuer. */
export interface OidcClient {
  readonly id: string;
  readonly secret: string;
  /** By default `profile`, `email` and the roles claim, where the issuer offers them. */
  readonly scopes: readonly string[] | undefined;
  readonly sessionMs: number;
}

export interface OidcOptions {
  readonly issuer: string;
  /** Without it, the console has no sign-in. */
  readonly client: OidcClient | undefined;
  /** Without it, the API takes no JWTs. */
  readonly audience: string | undefined;
  readonly rolesClaim: string;
  readonly fetch: (url: string, init: object) => Promise<Response>;
}

export interface GatewayOptions {
  readonly adminKey: string;
  readonly oidc?: OidcOptions | undefined;
  /** The origin at which people reach the console. */
  readonly publicUrl?: string | undefined;
  /** Belay's own version, as the OpenAPI document states it. */
  readonly version: string;
  /** The folder that holds the built console. */
  readonly consoleDir?: string;
  /** The code of a link that signs one browser in, until a time in milliseconds. */
  readonly signIn?: { readonly code: string; readonly expiresAt: number } | undefined;
  /** For each key. Default `LIMITS.requestsPerSecond`. */
  readonly requestsPerSecond?: number | undefined;
  /** For each chat session. Default `LIMITS.sessionRequestsPerSecond`. */
  readonly sessionRequestsPerSecond?: number | undefined;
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
