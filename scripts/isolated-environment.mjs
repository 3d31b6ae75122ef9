/** Keeps an example away from any other server, store or bus. An empty variable is unset, and hides `.env`'s. */
export function isolatedEnvironment(definitions, data) {
  return {
    ...process.env,
    BELAY_DEFINITIONS: definitions,
    BELAY_DATA: data,
    BELAY_HOST: '127.0.0.1',
    BELAY_PORT: '0',
    BELAY_LOG_LEVEL: 'error',
    BELAY_URL: '',
    BELAY_KEY: '',
    BELAY_ADMIN_KEY: '',
    BELAY_NATS_URL: '',
    BELAY_STORE_URL: '',
    BELAY_POOLS: '',
  };
}
