/* FORWARD */ export { type StoredConversation } from './conversation.ts';
/* FORWARD */ export { listConversations } from './conversation.ts';
/* FORWARD */ export { latestConversation } from './conversation.ts';
/* FORWARD */ export { type ConversationFork } from './conversation.ts';
/* FORWARD */ export { forkConversation } from './conversation.ts';
/* FORWARD */ export { removeConversation } from './conversation.ts';
