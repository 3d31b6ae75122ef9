/** The conversation's view, and under /api its turns. */
export function threadPath(definition: string, thread: string): string {
  return `/threads/${definition}/${encodeURIComponent(thread.toWellFormed())}`;
}
