/** The programs that Hamster itself runs on. */

import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import satisfies from 'semver/functions/satisfies.js';
import manifest from '../../../package.json' with { type: 'json' };
import { explain } from '../../platform/errors.ts';
import { headline } from '../../platform/wording.ts';
import type { Outcome } from './finding.ts';

const PATIENCE_MS = 10_000;

export function checkNode(version: string = process.versions.node): Outcome {
  const range = manifest.engines.node;
  if (satisfies(version, range, { includePrerelease: true })) {
    return { status: 'ok', detail: version };
  }
  const fix = `Install a newer Node (${range}), from https://nodejs.org.`;
  return { status: 'failed', detail: `${version} is too old.`, fix };
}

export async function checkGit(): Promise<Outcome> {
  try {
    return { status: 'ok', detail: await versionOf('git') };
  } catch (error) {
    return {
      status: 'warning',
      detail: `It does not run (${causeOf(error)}), so Hamster works only in folders that are no repository.`,
      fix: 'Install git, from https://git-scm.com/downloads, and put it on PATH.',
    };
  }
}

export async function checkRipgrep(): Promise<Outcome> {
  try {
    const { rgPath } = await import('@vscode/ripgrep');
    return { status: 'ok', detail: await versionOf(rgPath) };
  } catch (error) {
    return {
      status: 'failed',
      detail: `The copy that comes with Hamster does not run (${causeOf(error)}).`,
      fix: "Install Hamster again on this system, without npm's --omit=optional.",
    };
  }
}

async function versionOf(program: string): Promise<string> {
  const { stdout } = await promisify(execFile)(program, ['--version'], { timeout: PATIENCE_MS });
  return /\d+(\.\d+)+/.exec(stdout)?.[0] ?? headline(stdout);
}

function causeOf(error: unknown): string {
  return headline(explain(error).message);
}
