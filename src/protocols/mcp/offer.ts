/* FORWARD */ export { type OpenToolset as OpenOffer } from './toolset.ts';
/* FORWARD */ export { openToolset as openOffer } from './toolset.ts';
