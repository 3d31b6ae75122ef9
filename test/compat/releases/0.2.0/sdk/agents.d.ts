import type { EndStatus, Intent, PublishedSummary, Rejection, SessionRequest, Summary } from '../../contracts/src/index.js';
export interface Agents {
}
export type DeclaredName = [keyof Agents] extends [never] ? string : keyof Agents;
export type AgentName<Name extends string> = string extends Name ? Name : Name extends DeclaredName ? Name : DeclaredName;
export type InputFor<Name extends string> = Agents extends Record<Name, {
    input: infer Input;
}> ? {} extends Input ? {
    input?: Input | null | undefined;
} : {
    input: Input;
} : Pick<Intent, 'input'>;
export type IntentFor<Name extends string> = Omit<Intent, 'definition' | 'input'> & {
    definition: AgentName<Name>;
} & NoInfer<InputFor<Name>>;
export type SessionFor<Name extends string> = Omit<SessionRequest, 'definition' | 'input'> & {
    definition: AgentName<Name>;
} & NoInfer<InputFor<Name>>;
type Typed<Base, Name, Output> = Omit<Base, 'definition' | 'status' | 'output'> & {
    definition: Name;
} & ({
    status: 'completed';
    output: Output;
} | {
    status: Exclude<EndStatus, 'completed'>;
    output: null;
});
export type EndedRun<Name extends string> = Name extends keyof Agents ? Agents[Name] extends {
    output: infer Output;
} ? Typed<Summary, Name, Output> : never : Summary;
export type PublishedRun<Name extends string> = Name extends keyof Agents ? (EndedRun<Name> & {
    truncated?: undefined;
}) | (PublishedSummary & {
    definition: Name;
    truncated: true;
}) : PublishedSummary;
export type OutcomeOf<Name extends string> = PublishedRun<Name> | Rejection;
export {};
