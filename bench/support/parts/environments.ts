/** The parts of Hamster that the environments benchmark times. */

export { settingsSchema } from '../../../src/config/settings.ts';
export { follow } from '../../../src/environments/follow.ts';
export { openEnvironments } from '../../../src/environments/local.ts';
export { removeTree } from '../../../src/platform/remove-tree.ts';
export { startScriptedModel } from '../../../test/support/scripted-model.ts';
