/** The parts of the protocol that Hamster reads. What a server sends is parsed like any outside data. */

import { fileURLToPath } from 'node:url';
import * as z from 'zod';
import { HamsterError } from '../platform/errors.ts';

/** The server works, but declines this one request. */
export class RequestDeclined extends HamsterError {}

const ERROR = 1;

const range = z.object({ start: z.object({ line: z.number(), character: z.number() }) });

const diagnosticSchema = z.object({
  range,
  message: z.string(),
  severity: z.number().nullish(),
  code: z.union([z.string(), z.number()]).nullish(),
});

export type Diagnostic = z.infer<typeof diagnosticSchema>;

/** As opposed to a warning or a hint. */
export function isError({ severity }: Pick<Diagnostic, 'severity'>): boolean {
  return (severity ?? ERROR) === ERROR;
}

export const messageSchema = z.object({ type: z.number(), message: z.string() });

export const pushSchema = z.object({
  uri: z.string(),
  version: z.number().nullish(),
  diagnostics: z.array(diagnosticSchema),
});

export const progressSchema = z.object({
  token: z.coerce.string(),
  value: z.object({ kind: z.string() }),
});

export const initializedSchema = z.object({
  capabilities: z.object({ diagnosticProvider: z.unknown().optional() }),
});

export const configurationSchema = z.object({
  items: z.array(z.object({ section: z.string().nullish(), scopeUri: z.string().nullish() })),
});

const location = z.object({ uri: z.string(), range });

export const locationsSchema = z
  .union([z.array(location), location, z.null()])
  .transform((found) => [found ?? []].flat());

const reportSchema = z.object({ items: z.array(diagnosticSchema).nullable() });

export async function pullDiagnostics(
  connection: { request(method: string, params: object): Promise<unknown> },
  uri: string,
): Promise<Diagnostic[]> {
  const report = await connection.request('textDocument/diagnostic', { textDocument: { uri } });
  return reportSchema.parse(report).items ?? [];
}

/** Servers spell one file's address in different ways. What is no file stays as it is. */
export function fileOf(uri: string): string {
  try {
    return fileURLToPath(uri).replace(/^[a-z]:/, (drive) => drive.toUpperCase());
  } catch {
    return uri;
  }
}

/** Lines as the protocol counts them. */
export function linesOf(text: string): string[] {
  return text.split(/\r\n|\r|\n/);
}
