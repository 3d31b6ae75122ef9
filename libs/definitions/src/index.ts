export { createModuleLoader } from './code/module-loader.ts';
export { decodeText } from './files/decode-text.ts';
export { FOLDER_LIMITS } from './limits.ts';
export { loadFolder, type LoadResult } from './load-folder.ts';
export { formatProblem, type Problem } from './problem.ts';
export { ProjectionFolder } from './projections/projection-folder.ts';
export { watchFolder } from './watch-folder.ts';
export { declarationsOf, DECLARATIONS_HEADER } from './types/declarations.ts';
