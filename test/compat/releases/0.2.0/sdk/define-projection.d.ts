import { type EventOf, type RunEventType } from '../../contracts/src/index.js';
export interface Projection<State = unknown, Type extends RunEventType = RunEventType> {
    readonly name: string;
    readonly version: number;
    readonly events?: readonly Type[];
    key(event: EventOf<Type>): string | null | undefined;
    readonly initial: State;
    evolve(state: State, event: EventOf<Type>): State;
}
export declare function defineProjection<State, Type extends RunEventType = RunEventType>(projection: Projection<State, Type>): Projection<State, Type>;
