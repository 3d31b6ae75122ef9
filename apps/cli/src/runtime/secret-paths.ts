import { namingKeyFileOf } from './naming-key.ts';
import type { Settings } from './settings.ts';

/** Where this process keeps its store and its credentials, as far as its settings tell. */
export function secretPaths(settings: Settings): string[] {
  const { dataDir, signingKeyFile, natsFiles, storeUrl } = settings;
  const storeFiles = [...new URLSearchParams(storeUrl?.split('?')[1])].flatMap(([name, path]) =>
    /file$|^ssl(?:key|cert)$/i.test(name) ? path : [],
  );
  return [
    dataDir,
    signingKeyFile,
    namingKeyFileOf(settings),
    '.env',
    ...Object.values(natsFiles),
    ...storeFiles,
  ].filter((path) => typeof path === 'string');
}
