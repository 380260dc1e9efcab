import { join } from 'node:path';
import * as z from 'zod';
import type { LspConnection } from '../connection.ts';
import type { Dialect, ServerProgram } from '../server-kind.ts';
import type { ServerPackage } from './installed.ts';

const position = z
  .object({ line: z.number(), offset: z.number() })
  .transform(({ line, offset }) => ({ line: line - 1, character: offset - 1 }));
const answerSchema = z.object({
  body: z.array(
    z.object({ start: position, text: z.string(), code: z.number(), category: z.string() }),
  ),
});

/** For TypeScript 6 and older, which have no language server of their own. */
export function typescriptLanguageServer(
  server: ServerPackage,
  compiler: ServerPackage,
): ServerProgram {
  return {
    command: [process.execPath, join(server.folder, 'lib/cli.mjs'), '--stdio'],
    installs: [...server.installs, ...compiler.installs],
    // A `tsconfig.json` can name plugins.
    runsProjectCode: true,
    initializationOptions: {
      disableAutomaticTypingAcquisition: true,
      tsserver: { path: join(compiler.folder, 'lib/tsserver.js'), useSyntaxServer: 'never' },
    },
    dialect,
  };
}

/** Its pushes name no version, and it learns of files by watching the disk. So tsserver is asked. */
function dialect(connection: LspConnection): Dialect {
  const ask = (...args: unknown[]): Promise<unknown> =>
    connection.request('workspace/executeCommand', {
      command: 'typescript.tsserverRequest',
      arguments: args,
    });
  return {
    async catchUp({ hasChangedOnDisk }) {
      if (hasChangedOnDisk) await ask('reloadProjects', {});
    },
    async diagnose(file) {
      const requests = ['syntacticDiagnosticsSync', 'semanticDiagnosticsSync'];
      const answers = await Promise.all(requests.map((request) => ask(request, { file })));
      return answers
        .flatMap((answer) => answerSchema.parse(answer).body)
        .filter(({ category }) => category === 'error')
        .map(({ start, text, code }) => ({ range: { start }, message: text, code }));
    },
  };
}
