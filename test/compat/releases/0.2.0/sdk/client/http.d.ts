import { z } from 'zod';
export interface HttpRequest {
    readonly method?: 'GET' | 'POST' | 'DELETE';
    readonly path: readonly string[];
    readonly query?: Readonly<Record<string, string | number | boolean | undefined>>;
    readonly body?: unknown;
    readonly headers?: Readonly<Record<string, string>>;
    readonly signal?: AbortSignal | undefined;
}
export declare class Http {
    readonly url: string;
    constructor(url: string, key: string | undefined);
    open({ method, path, query, body, headers, signal }: HttpRequest): Promise<Response>;
    json<Reply>(schema: z.ZodType<Reply>, request: HttpRequest): Promise<Reply>;
    bytes(request: HttpRequest): Promise<Uint8Array>;
    stream(request: HttpRequest): AsyncGenerator<Uint8Array>;
    parse<Reply>(schema: z.ZodType<Reply>, text: string, status: number): Reply;
    fail(error: unknown, signal: AbortSignal | undefined): never;
}
