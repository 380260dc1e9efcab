/** The one `git log` that feeds a retro, and how it is read. */

export interface LoggedFile {
  path: string;
  /** Both are 0 for a binary file. */
  added: number;
  removed: number;
}

export interface LoggedCommit {
  id: string;
  parents: number;
  /** The author's name, after `.mailmap` is applied. */
  name: string;
  email: string;
  /** When it was written, in seconds since 1970. */
  time: number;
  /** The same time, shifted to the author's time zone. */
  localTime: number;
  subject: string;
  /** For a merge, all that it brought to its first parent. */
  files: LoggedFile[];
}

const FIELDS = ['%H', '%P', '%aN', '%aE', '%ad', '%s'];
const NUMSTAT = /^\n?(\d+|-)\t(\d+|-)\t(.*)$/s;

/** Each option is spelled out, so that the user's git settings cannot change the figures. */
export function logArguments(since: number, refs: readonly string[]): string[] {
  return [
    ...['log', '-z', `--format=${FIELDS.join('%x00')}`, '--date=raw', '--encoding=UTF-8'],
    ...['--numstat', '--find-renames', '--root', '--diff-merges=first-parent'],
    ...['--no-show-signature', '--no-color', '--no-ext-diff', '--no-textconv'],
    ...[`--max-age=${since}`, ...refs, '--'],
  ];
}

/** NUL is the only separator: names, subjects and paths may hold any other character. */
export function parseLog(output: string): LoggedCommit[] {
  const fields = output.split('\0');
  const commits: LoggedCommit[] = [];
  let at = 0;
  const next = (): string => fields[at++] ?? '';
  const nextFile = (): LoggedFile | undefined => {
    const match = NUMSTAT.exec(fields[at] ?? '');
    if (!match) return undefined;
    // A rename has no path here: the old and the new one follow.
    at += match[3] ? 1 : 3;
    const path = match[3] || (fields[at - 1] ?? '');
    return { path, added: Number(match[1]) || 0, removed: Number(match[2]) || 0 };
  };

  while (at + FIELDS.length <= fields.length) {
    const [id, parents, name, email, date, subject] = [
      next(),
      next(),
      next(),
      next(),
      next(),
      next(),
    ];
    const files: LoggedFile[] = [];
    for (let file = nextFile(); file; file = nextFile()) files.push(file);
    const [time = 0, zone = 0] = date.split(' ').map(Number);
    commits.push({
      id,
      parents: parents === '' ? 0 : parents.split(' ').length,
      name: name || email || 'Unknown',
      email,
      time,
      localTime: time + Math.trunc(zone / 100) * 3600 + (zone % 100) * 60,
      subject,
      files,
    });
  }
  return commits;
}
