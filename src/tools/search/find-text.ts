/* FORWARD */ export { findText } from '../files/search.ts';
