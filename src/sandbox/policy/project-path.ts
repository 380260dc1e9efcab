import { posix } from 'node:path';
import escapeStringRegexp from 'escape-string-regexp';

/**
 * Makes a test for whether some text names the project's absolute path, in any usual spelling:
 * from `~` or `$HOME`, with `..` or doubled slashes, in either case, or as Git Bash writes a drive.
 */
export function projectPathFinder(projectRoot: string, home: string): (text: string) => boolean {
  const root = escapeStringRegexp(normalise(projectRoot));
  const start = String.raw`(?:(?<![\w.~)}*\]-])|(?<=(?:^|\s)-[a-z]))`;
  const pattern = new RegExp(`${start}${root}(?![\\w.-])`, 'i');
  return (text) => {
    const expanded = text.replace(/(?<![\w/])(~(?=[\\/]|$)|\$HOME\b|\$\{HOME\})/g, () => home);
    return pattern.test(normalise(expanded));
  };
}

function normalise(text: string): string {
  const slashed = text.replaceAll('\\', '/').replace(/\b([A-Za-z]):\//g, '/$1/');
  // The prefix keeps the dot of a leading `./`.
  return posix.normalize(` ${slashed}`).slice(1);
}
