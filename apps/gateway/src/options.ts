export interface GatewayOptions {
  readonly adminKey: string;
  /** Belay's own version, as `/` and the OpenAPI document state it. */
  readonly version: string;
}

export const GATEWAY_OPTIONS = Symbol('GatewayOptions');
