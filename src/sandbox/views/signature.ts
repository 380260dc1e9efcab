/* FORWARD */ export { TICK_MS } from '../../draft/files/signature.ts';
/* FORWARD */ export { signatureOf } from '../../draft/files/signature.ts';
/* FORWARD */ export { isRecent } from '../../draft/files/signature.ts';
