/* FORWARD */ export { guideToKey } from './keys.ts';
/* FORWARD */ export { setKeyInBrowser } from './keys.ts';
