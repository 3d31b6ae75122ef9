export { toolsExportedBy, type CodeTool } from './code/exports.ts';
export { Sandbox } from './command/sandbox.ts';
export { removeWorkspaces, type Standing } from './command/workspaces.ts';
export { createTools, type ToolsOptions } from './create-tools.ts';
export type { Invocation, Tools } from './tools.ts';
