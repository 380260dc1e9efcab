/** Quotes a word so that a shell passes it on unchanged. */

/** One word for a POSIX shell, quoted only if it has to be. */
export function quoteWord(word: string): string {
  return /^[\w%+,./:=@-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

/** Backslashes are literal to a Windows program, except in front of a quote. */
export function quoteForWindows(word: string): string {
  return `"${word.replace(/(\\*)("|$)/g, (_, slashes, quote) => slashes + slashes + (quote && '\\"'))}"`;
}

/** Escapes the characters that CMD would act on. */
export function escapeForCmd(text: string): string {
  return text.replace(/[ !"%&(),;<=>^|]/g, '^$&');
}
