/* FORWARD */ export { type DetectedProvider as Noticed } from './detect-providers.ts';
/* FORWARD */ export { detectProviders as noticeProviders } from './detect-providers.ts';
