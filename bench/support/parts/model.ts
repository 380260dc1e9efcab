/** What a benchmark needs beside the built CLI. */

export { removeTree } from '../../../src/platform/remove-tree.ts';
export { startScriptedModel } from '../../../test/support/scripted-model.ts';
