import 'reflect-metadata';

/**
 * Builds a module's providers from the metadata that Nest reads, in a small part of the time that Nest takes.
 * It leaves the check of imports and exports to Nest, in the tests that open a ledger without it.
 */
export async function lightContainer(root) {
  const providers = new Map();
  const seen = new Set();
  function scan(module) {
    if (seen.has(module)) return;
    seen.add(module);
    const read = (key) => module[key] ?? Reflect.getMetadata(key, module) ?? [];
    read('imports').forEach(scan);
    for (const provider of read('providers')) providers.set(provider.provide, provider);
  }
  scan(root);

  const instances = new Map();
  function get(token) {
    if (!instances.has(token)) {
      if (!providers.has(token)) throw new Error(`No module provides ${token.name ?? token.description}.`);
      const { useValue, useFactory, inject = [] } = providers.get(token);
      instances.set(token, useFactory ? useFactory(...inject.map(get)) : useValue);
    }
    return instances.get(token);
  }
  for (const token of providers.keys()) get(token);
  return { get };
}
