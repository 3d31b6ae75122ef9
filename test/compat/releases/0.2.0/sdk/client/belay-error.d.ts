export declare class BelayError extends Error {
    readonly name: string;
    readonly status: number | undefined;
    constructor(message: string, options?: {
        readonly status?: number;
        readonly cause?: unknown;
    });
    get transient(): boolean;
}
