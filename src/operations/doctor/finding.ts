import { explain } from '../../platform/errors.ts';

/** `unavailable` is a part that Hamster can do without; `failed` is one that it cannot. */
export type Status = 'ok' | 'warning' | 'unavailable' | 'failed';

export interface Finding {
  name: string;
  status: Status;
  detail: string;
  fix?: string | undefined;
}

export type Outcome = Omit<Finding, 'name'>;

/** One check's error is its finding, and never stops the others. */
export async function examine(
  name: string,
  check: () => Outcome | Promise<Outcome>,
): Promise<Finding> {
  try {
    return { name, ...(await check()) };
  } catch (error) {
    return { name, ...failure(error) };
  }
}

export function failure(error: unknown): Outcome {
  const { message, hint } = explain(error);
  return { status: 'failed', detail: message, fix: hint };
}

export function describeFindings(findings: Finding[]): string {
  const statusWidth = Math.max(...findings.map(({ status }) => status.length)) + 2;
  const nameWidth = Math.max(...findings.map(({ name }) => name.length)) + 2;
  const indent = `\n${' '.repeat(statusWidth + nameWidth)}`;
  const rows = findings.map(({ name, status, detail, fix }) => {
    const text = fix ? `${detail}\nFix: ${fix}` : detail;
    return status.padEnd(statusWidth) + name.padEnd(nameWidth) + text.replaceAll('\n', indent);
  });
  return rows.join('\n');
}
