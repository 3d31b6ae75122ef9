/** A request that did not succeed. Its message is one sentence that names the cause. */
export class BelayError extends Error {
  override readonly name: string = 'BelayError';
  /** The HTTP status, or undefined if no answer came. */
  readonly status: number | undefined;

  constructor(message: string, options: { readonly status?: number; readonly cause?: unknown } = {}) {
    super(message, options);
    this.status = options.status;
  }

  /** Whether the same request might succeed later. */
  get transient(): boolean {
    return this.status === undefined || [429, 502, 503, 504].includes(this.status);
  }
}
