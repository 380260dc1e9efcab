/* FORWARD */ export { makeMirrorFolder as makeScratch } from './mirror.ts';
/* FORWARD */ export { dropMirrorFolder as dropScratch } from './mirror.ts';
