import { useSyncExternalStore, type ComponentProps, type MouseEvent, type ReactNode } from 'react';
import { withQuery } from '../api.ts';

/** For `useSyncExternalStore`. */
export function onWindow(event: string): (listener: () => void) => () => void {
  return (listener) => {
    addEventListener(event, listener);
    return () => removeEventListener(event, listener);
  };
}

const onNavigation = onWindow('popstate');

export function useUrl(): URL {
  return new URL(useSyncExternalStore(onNavigation, () => location.href));
}

export function navigate(to: string, how: 'pushState' | 'replaceState' = 'pushState'): void {
  // The state names the entry of the history, which stays the same one when only its URL is replaced.
  history[how](how === 'replaceState' ? history.state : null, '', to);
  dispatchEvent(new Event('popstate'));
}

/** This view's URL with some of its parameters changed. An empty one is left out. */
export function changed(query: Record<string, string | null>): string {
  return withQuery(location.pathname, {
    ...Object.fromEntries(new URLSearchParams(location.search)),
    ...query,
  });
}

export function Link({ to, ...rest }: ComponentProps<'a'> & { to: string }): ReactNode {
  function follow(event: MouseEvent): void {
    if (event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    navigate(to);
  }
  return <a {...rest} href={to} onClick={follow} />;
}
