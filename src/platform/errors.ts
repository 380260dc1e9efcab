export const ExitCode = {
  done: 0,
  failed: 1,
  usage: 2,
  conflict: 3,
  interrupted: 130,
} as const;

export interface ErrorDetails {
  /** What to do next. */
  hint?: string;
  exitCode?: number;
  cause?: unknown;
}

/** A failure that Hamster expects and can explain: what happened, to what, and what to do next. */
export class HamsterError extends Error {
  readonly hint: string | undefined;
  readonly exitCode: number;

  constructor(message: string, { hint, exitCode = ExitCode.failed, cause }: ErrorDetails = {}) {
    super(message, { cause });
    this.hint = hint;
    this.exitCode = exitCode;
  }
}

export class UsageError extends HamsterError {
  constructor(message: string, hint?: string) {
    super(message, { hint, exitCode: ExitCode.usage });
  }
}

/** Whether a system call failed with one of `codes`, such as `ENOENT`. */
export function hasCode(error: unknown, ...codes: string[]): boolean {
  return error instanceof Error && codes.includes((error as NodeJS.ErrnoException).code ?? '');
}

/** Whether a write failed on a disk that is full, read-only or closed to this user. */
export function isUnwritable(error: unknown): boolean {
  return hasCode(error, 'ENOSPC', 'EDQUOT', 'EROFS', 'EACCES', 'EPERM');
}

/** The result of `read`, or undefined when its file does not exist. */
export function unlessMissing<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (hasCode(error, 'ENOENT', 'ENOTDIR')) return undefined;
    throw error;
  }
}

/** Windows refuses to rename or remove a file that a program has open, and gives either code. */
export function isInUse(error: unknown): boolean {
  return hasCode(error, 'EBUSY') || (process.platform === 'win32' && hasCode(error, 'EPERM'));
}

export function diskFullError(path: string, cause?: unknown): HamsterError {
  return new HamsterError(`The disk is full, so ${path} could not be written.`, {
    hint: 'Free some space, or run `hamster clean`, and try again. The draft is as it was.',
    cause,
  });
}

/** Turns anything thrown into an error fit to show. */
export function explain(error: unknown): HamsterError {
  if (error instanceof HamsterError) return error;

  const path = (error as NodeJS.ErrnoException | undefined)?.path ?? 'a file';
  if (hasCode(error, 'ENOSPC', 'EDQUOT')) return diskFullError(path, error);
  if (isInUse(error)) {
    return new HamsterError(`${path} is in use by another program, or is read-only.`, {
      hint: 'Close what has it open, such as an editor, a server or a virus scanner, and try again.',
      cause: error,
    });
  }
  if (hasCode(error, 'EACCES', 'EPERM', 'EROFS')) {
    return new HamsterError(`Permission was denied for ${path}.`, {
      hint: 'Check the owner and mode of that path and its folder, then try again.',
      cause: error,
    });
  }
  return new HamsterError(error instanceof Error ? error.message : String(error), {
    hint: 'Run again with --debug to see where this happened.',
    cause: error,
  });
}

/** An error's message and hint as one text. */
export function describeError(error: unknown): string {
  const { message, hint } = explain(error);
  return hint ? `${message}\n${hint}` : message;
}
