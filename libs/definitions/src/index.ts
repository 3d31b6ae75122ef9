export { loadProjections } from './code/code-projections.ts';
export { createModuleLoader } from './code/module-loader.ts';
export { decodeText } from './files/decode-text.ts';
export { FOLDER_LIMITS } from './limits.ts';
export { loadFolder, type LoadResult } from './load-folder.ts';
export { formatProblem, type Problem } from './problem.ts';
export { watchFolder } from './watch-folder.ts';
