/** The parts of a path, still encoded, whether or not it ends in a slash. Undefined if no page could have this path. */
export function segmentsOf(pathname: string): string[] | undefined {
  if (pathname === '/') return [];
  const segments = pathname.replace(/\/$/, '').split('/').slice(1);
  try {
    return segments.every((segment) => decodeURIComponent(segment) !== '') ? segments : undefined;
  } catch {
    return undefined;
  }
}
