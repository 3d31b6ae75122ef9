import type { CallerInfo, KeyInfo, LiveText, RunEvent, Summary } from '../../../contracts/src/index.js';
export interface ClientOptions {
    readonly url?: string | undefined;
    readonly key?: string | undefined;
}
export interface CallOptions {
    readonly signal?: AbortSignal | undefined;
}
export interface SubmitOptions extends CallOptions {
    readonly wait?: string;
}
export interface CancelOptions {
    readonly unlessEnded?: boolean;
}
export interface FollowOptions extends CallOptions {
    readonly after?: number;
    readonly reconnects?: number;
    readonly onText?: (piece: LiveText) => void;
}
export type Trajectory = Summary & {
    events: RunEvent[];
};
export type NewKey = KeyInfo & {
    key: string;
};
export type Caller = CallerInfo;
