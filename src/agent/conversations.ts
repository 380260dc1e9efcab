/* FORWARD */ export { type StoredConversation } from './conversation.ts';
/* FORWARD */ export { listConversations } from './conversation.ts';
/* FORWARD */ export { latestConversation } from './conversation.ts';
