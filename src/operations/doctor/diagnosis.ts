/** What `doctor` and `setup` say about one part of the system, and a draft to try it in. */

import fs from 'node:fs';
import { join } from 'node:path';
import { Draft } from '../../draft/draft.ts';
import { Project } from '../../draft/project.ts';
import { makePrivateFolder } from '../../platform/durable-file.ts';
import { explain } from '../../platform/errors.ts';
import { removeTree } from '../../platform/remove-tree.ts';
import type { SandboxOptions } from '../../sandbox/index.ts';

/** `unavailable` is a part that Hamster can do without; `failed` is one that it cannot. */
export type DiagnosisStatus = 'ok' | 'warning' | 'unavailable' | 'failed';

export interface Diagnosis {
  name: string;
  status: DiagnosisStatus;
  detail: string;
  fix?: string | undefined;
}

export type UnnamedDiagnosis = Omit<Diagnosis, 'name'>;

/** One check's error is its finding, and never stops the others. */
export async function examine(
  name: string,
  check: () => UnnamedDiagnosis | Promise<UnnamedDiagnosis>,
): Promise<Diagnosis> {
  try {
    return { name, ...(await check()) };
  } catch (error) {
    return { name, ...failure(error) };
  }
}

export function failure(error: unknown): UnnamedDiagnosis {
  const { message, hint } = explain(error);
  return { status: 'failed', detail: message, fix: hint };
}

export function describeDiagnoses(findings: Diagnosis[]): string {
  const statusWidth = Math.max(...findings.map(({ status }) => status.length)) + 2;
  const nameWidth = Math.max(...findings.map(({ name }) => name.length)) + 2;
  const indent = `\n${' '.repeat(statusWidth + nameWidth)}`;
  const rows = findings.map(({ name, status, detail, fix }) => {
    const text = fix ? `${detail}\nFix: ${fix}` : detail;
    return status.padEnd(statusWidth) + name.padEnd(nameWidth) + text.replaceAll('\n', indent);
  });
  return rows.join('\n');
}

/** Runs `probe` on a draft that is thrown away, so that the project's own drafts stay as they are. */
export async function inProbeDraft<T>(
  root: string,
  { folders, settings }: Pick<SandboxOptions, 'folders' | 'settings'>,
  probe: (options: SandboxOptions, scratch: string) => Promise<T>,
): Promise<T> {
  // On the state's own disk, which an overlay depends on, and with no remembered probe.
  makePrivateFolder(folders.state);
  const scratch = fs.mkdtempSync(join(folders.state, 'jail-probe-'));
  try {
    const options: SandboxOptions = {
      draft: Draft.create(Project.open(root, scratch)),
      settings,
      folders: { ...folders, state: scratch },
      startFolder: '',
      confirm: async () => false,
      notify: () => {},
      progress: () => {},
    };
    return await probe(options, scratch);
  } finally {
    removeTree(scratch);
  }
}
