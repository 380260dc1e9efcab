/* FORWARD */ export { Mask } from '../../platform/secrets/mask.ts';
/* FORWARD */ export { ANY_MARK } from '../../platform/secrets/mask.ts';
