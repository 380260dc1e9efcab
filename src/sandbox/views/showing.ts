/* FORWARD */ export { OpenView as Showing } from './open-view.ts';
