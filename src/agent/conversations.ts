/* FORWARD */ export { listConversations } from './conversation.ts';
/* FORWARD */ export { latestConversation } from './conversation.ts';
