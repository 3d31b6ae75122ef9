export { createModuleLoader, type ModuleLoader } from './code/module-loader.ts';
export { decodeText } from './files/decode-text.ts';
export { FOLDER_LIMITS } from './limits.ts';
export { loadFolder, type LoadOptions, type LoadResult } from './load-folder.ts';
export { formatProblem, type Problem } from './problem.ts';
export { agentSchema } from './schemas/agent.ts';
export { settingsSchema } from './schemas/settings.ts';
export { toolSchema } from './schemas/tool.ts';
export { type FolderWatcher, watchFolder } from './watch-folder.ts';
