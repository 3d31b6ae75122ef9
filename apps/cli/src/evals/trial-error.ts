/** The trial says nothing about the agent, as when a provider is down. It neither passes nor fails. */
export class TrialError extends Error {
  override readonly name = 'TrialError';
}
