import fs from 'node:fs';

function read(pid: number, name: string) {
  try {
    return fs.readFileSync(`/proc/${pid}/${name}`, 'utf8');
  } catch {
    return '';
  }
}

/** Empty once the process has ended. */
export function commandLineOf(pid: number) {
  return read(pid, 'cmdline');
}

/** What a process has started on Linux, directly or not. */
export function descendants(parent = process.pid): { pid: number; parent: number; line: string }[] {
  return fs
    .readdirSync('/proc')
    .map(Number)
    .filter((pid) => read(pid, 'status').includes(`\nPPid:\t${parent}\n`))
    .flatMap((pid) => [{ pid, parent, line: commandLineOf(pid) }, ...descendants(pid)])
    .filter(({ line }) => line !== '');
}
