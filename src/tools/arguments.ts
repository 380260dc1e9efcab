/* FORWARD */ export { schemaOf } from './tool.ts';
