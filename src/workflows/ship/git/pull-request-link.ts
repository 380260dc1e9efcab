/* FORWARD */ export { linkToOpen } from '../../pull-request.ts';
