import type { Settings } from './settings.ts';

/** Where this process keeps its store and its credentials, as far as its settings tell. */
export function secretPaths({ dataDir, signingKeyFile, natsFiles, storeUrl }: Settings): string[] {
  const storeFiles = [...new URLSearchParams(storeUrl?.split('?')[1])].flatMap(([name, path]) =>
    /file$|^ssl(?:key|cert)$/i.test(name) ? path : [],
  );
  return [dataDir, signingKeyFile, '.env', ...Object.values(natsFiles), ...storeFiles].filter(
    (path) => typeof path === 'string',
  );
}
