/* FORWARD */ export { systemPromptFor } from './instructions.ts';
/* FORWARD */ export { withNews } from './instructions.ts';
