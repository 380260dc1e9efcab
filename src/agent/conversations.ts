/* FORWARD */ export { latestConversation } from './conversation.ts';
