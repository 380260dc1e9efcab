import fs from 'node:fs';
import { isAbsolute, posix } from 'node:path';
import type { CustomServer } from '../../config/sections/tools.ts';
import type { Settings } from '../../config/settings.ts';
import { HamsterError } from '../../platform/errors.ts';
import type { ServerKind } from '../server-kind.ts';
import { gopls } from './gopls.ts';
import { findInstalled, installOf } from './installed.ts';
import { pyright } from './pyright.ts';
import { rustAnalyzer } from './rust-analyzer.ts';
import { typescript } from './typescript.ts';

const BUILT_IN: readonly ServerKind[] = [pyright, typescript, gopls, rustAnalyzer];

/** The first kind that takes a file checks it, so the user's own come first. */
export function serverKinds({ lsp }: Settings): ServerKind[] {
  return lsp.enabled ? [...lsp.servers.map(customKind), ...BUILT_IN] : [];
}

export function languageOf({ languages }: ServerKind, path: string): string | undefined {
  return languages[posix.extname(path).toLowerCase()];
}

/** A server from the `lsp.servers` setting. */
function customKind({ name, command, languages, options }: CustomServer): ServerKind {
  const withDot = (extension: string): string => extension.toLowerCase().replace(/^\.?/, '.');
  return {
    name,
    languages: Object.fromEntries(Object.entries(languages).map(([key, id]) => [withDot(key), id])),
    find({ projectRoot }) {
      const [first = '', ...args] = command;
      const program = isAbsolute(first) ? first : findInstalled(first, projectRoot);
      if (!program || !fs.existsSync(program)) {
        throw new HamsterError(`${first} is not installed.`, { hint: 'Check `lsp.servers`.' });
      }
      const named = [program, ...args].filter((word) => isAbsolute(word) && fs.existsSync(word));
      return {
        command: [program, ...args],
        installs: named.map(installOf),
        runsProjectCode: true,
        initializationOptions: options,
      };
    },
  };
}
