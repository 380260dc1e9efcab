/* FORWARD */ export { type ChangeSubject as Subject } from '../subject.ts';
/* FORWARD */ export { type SubjectChoice } from '../subject.ts';
/* FORWARD */ export { findSubject } from '../subject.ts';
