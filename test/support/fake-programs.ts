import fs from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import which from 'which';
import { makeFolder } from './folders.ts';

/** A shell script called `name`, in a folder of its own. Returns its path. */
export function fakeProgram(name: string, script: string) {
  const file = join(makeFolder(), name);
  fs.writeFileSync(file, `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  return file;
}

/**
 * Puts a git on PATH that runs `script` when its arguments hold `words`, and is otherwise the real
 * one. It stays until the test ends, or the returned function is called.
 */
export function breakGit(words: string, script: string) {
  const fake = fakeProgram(
    'git',
    `case " $* " in *" ${words} "*) ${script};; esac\nexec "${which.sync('git')}" "$@"`,
  );
  vi.stubEnv('PATH', dirname(fake) + delimiter + process.env.PATH);
  const mend = () => void vi.unstubAllEnvs();
  onTestFinished(mend);
  return mend;
}
