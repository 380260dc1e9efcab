/* FORWARD */ export { IMAGE_TYPES } from './model.ts';
/* FORWARD */ export { MAX_IMAGE_BYTES } from './model.ts';
