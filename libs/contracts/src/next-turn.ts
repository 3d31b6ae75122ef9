let coming: Promise<void> | undefined;

/**
 * Resolves once the event loop has read all that is ready, for everyone who waits at once. Runs then pass through the
 * same code one after another, while the processor still has that code in its cache.
 */
export function nextTurn(): Promise<void> {
  coming ??= new Promise((resolve) => {
    setImmediate(() => {
      coming = undefined;
      resolve();
    });
  });
  return coming;
}
