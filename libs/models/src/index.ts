export { chatRequest } from './chat/request.ts';
export { createModels, type ModelsOptions } from './create-models.ts';
export { requestOf } from './formats.ts';
export type { CallOptions, Models } from './models.ts';
export { ASSUMED_OUTPUT_TOKENS, estimateUpperUsd, priceIsKnown } from './price.ts';
export { resolveModel } from './settings.ts';
