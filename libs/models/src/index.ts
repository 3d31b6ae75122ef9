export { chatRequest } from './chat/request.ts';
export { createModels, type ModelsOptions } from './create-models.ts';
export { requestOf, withCap } from './formats.ts';
export type { CallOptions, Models } from './models.ts';
export { promptFor } from './own-turns.ts';
export { estimateUpperUsd, priceIsKnown } from './price.ts';
export { resolveModel } from './settings.ts';
export { askModelServer } from './model-server.ts';
