export { createDispatcher, createFetch, routeGlobalFetch, type Fetch } from './dispatcher.ts';
export { proxyFor } from './proxies.ts';
