/** Words and numbers to the end, as in the branch name `sk-1234-fix-the-login-page`. */
const WORDS = /(?:(?:[a-z]{1,15}\d?|[A-Z]{2,6}|\d{1,8})(?:[-_]|(?![\w-]))){3,20}(?![\w-])/;

/** The forms of well-known providers' keys and tokens. */
const FORMS = [
  /sk-or-[\w-]{8,}/,
  new RegExp(`sk-(?=[\\w-]{0,200}\\d)(?!${WORDS.source})[\\w-]{20,}`),
  /(?:gsk|hf|ghp|gho|ghs|npm)_[A-Za-z\d]{30,}/,
  /github_pat_\w{30,}/,
  /xai-[A-Za-z\d]{30,}/,
  /AIza[\w-]{30,}/,
  /AQ\.Ab[\w-]{30,}/,
  /[A-Za-z\d]{52}JQQJ99[A-Za-z\d]{26}/,
  /(?:AKIA|ASIA)(?![A-Z\d]*EXAMPLE)[A-Z\d]{16}(?!\w)/,
  /glpat-[\w-]{20,}/,
  /xox[abps]-\d[\w-]{20,}/,
  /[rs]k_live_[A-Za-z\d]{20,}/,
  /pypi-AgE[\w-]{50,}/,
];

export const KEY_STAND_IN = '[key]';

/** Not inside a word such as `risk-or-reward`, unless a key was pasted with no space before it. */
const START = /(?<![\w-])|(?<=\/set-?key)|(?=sk-or-v\d-|sk-ant-api|sk-proj-)/;

const API_KEY = new RegExp(
  `(?:${START.source})(?:${FORMS.map(({ source }) => source).join('|')})`,
  'g',
);

export function findKeys(text: string): RegExpExecArray[] {
  return [...text.matchAll(API_KEY)];
}

/** `text` without anything that looks like an API key. */
export function withoutKeys(text: string): string {
  return text.replace(API_KEY, KEY_STAND_IN);
}

/** The same for text that is being edited, where each character must keep its place. */
export function maskKeys(text: string): string {
  return text.replace(API_KEY, mask);
}

export function mask(text: string): string {
  return '•'.repeat(text.length);
}
