/* FORWARD */ export { type ChangeSubject as Subject } from '../subject.ts';
/* FORWARD */ export { findSubject } from '../subject.ts';
