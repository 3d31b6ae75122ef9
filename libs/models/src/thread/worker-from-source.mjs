// A new thread does not inherit the TypeScript loader of the one that starts it.
import { createJiti } from 'jiti';

await createJiti(import.meta.url).import('./worker.ts');
