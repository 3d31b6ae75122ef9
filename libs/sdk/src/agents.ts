import type {
  EndStatus,
  Intent,
  PublishedSummary,
  Rejection,
  SessionRequest,
  Summary,
} from '@belay/contracts';

/** Each agent's `input` and `output`, by name. It is empty until the file that `belay types` writes adds to it. */
export interface Agents {}

export type DeclaredName = [keyof Agents] extends [never] ? string : keyof Agents;

/** Any name passes while no agent is declared, and so does a name that is only known as a `string`. */
export type AgentName<Name extends string> = string extends Name
  ? Name
  : Name extends DeclaredName
    ? Name
    : DeclaredName;

/** The `input` field of a request for that agent. It may be left out if nothing in it is required. */
export type InputFor<Name extends string> =
  Agents extends Record<Name, { input: infer Input }>
    ? {} extends Input
      ? { input?: Input | null | undefined }
      : { input: Input }
    : Pick<Intent, 'input'>;

export type IntentFor<Name extends string> = Omit<Intent, 'definition' | 'input'> & {
  definition: AgentName<Name>;
} & NoInfer<InputFor<Name>>;

export type SessionFor<Name extends string> = Omit<SessionRequest, 'definition' | 'input'> & {
  definition: AgentName<Name>;
} & NoInfer<InputFor<Name>>;

type Typed<Base, Name, Output> = Omit<Base, 'definition' | 'status' | 'output'> & { definition: Name } & (
    | { status: 'completed'; output: Output }
    | { status: Exclude<EndStatus, 'completed'>; output: null }
  );

/** A run of that agent that has ended. Only one that completed has an `output`. */
export type EndedRun<Name extends string> = Name extends keyof Agents
  ? Agents[Name] extends { output: infer Output }
    ? Typed<Summary, Name, Output>
    : never
  : Summary;

/** The same over NATS, where a summary that was cut to fit one message may have lost its `output`. */
export type PublishedRun<Name extends string> = Name extends keyof Agents
  ? (EndedRun<Name> & { truncated?: undefined }) | (PublishedSummary & { definition: Name; truncated: true })
  : PublishedSummary;

export type OutcomeOf<Name extends string> = PublishedRun<Name> | Rejection;
