/* FORWARD */ export { nearestModels } from './catalogue.ts';
