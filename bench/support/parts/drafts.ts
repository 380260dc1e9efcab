/** The parts of Hamster that the drafts and clone benchmarks time in their own process. */

export { settingsSchema } from '../../../src/config/settings.ts';
export { Draft } from '../../../src/draft/draft.ts';
export { fileEntry } from '../../../src/draft/edit.ts';
export { startActivity } from '../../../src/draft/history.ts';
export { Project } from '../../../src/draft/project.ts';
export { removeTree } from '../../../src/platform/remove-tree.ts';
export { openSandbox } from '../../../src/sandbox/sandbox.ts';
export { diskUsage } from '../../../src/workspace/clean-up/own-folders.ts';
