/** The parts of Hamster with which a benchmark runs turns, or writes a long history. */

export { Conversation, conversationsFolder } from '../../../src/agent/conversation.ts';
export { Session } from '../../../src/agent/session.ts';
export { Draft } from '../../../src/draft/draft.ts';
export { fileEntry } from '../../../src/draft/edit.ts';
export { startActivity } from '../../../src/draft/history.ts';
export { RecordLog } from '../../../src/platform/record-log.ts';
export { removeTree } from '../../../src/platform/remove-tree.ts';
export { openSetup } from '../../../src/workspace/setup.ts';
