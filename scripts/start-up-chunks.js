/**
 * Node spends more on finding and linking a module than on running it. So what a start needs is
 * bundled into a few chunks, one for each stage, and only the rest is split by use.
 */

import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

/**
 * Each stage holds its files and all that they import, less what an earlier stage holds. A stage
 * is loaded whole, so a file that both the first frame and a subcommand need must come before it.
 */
const STAGES = {
  loader: ['cli/launch/launch.ts'],
  'command-line': ['cli/main.ts', 'cli/repl.ts', 'cli/options.ts', 'platform/api-keys.ts'],
  colours: ['ui/theme.ts'],
  'first-frame': ['ui/first-frame.ts'],
  // With what `run` shares with `exec`, `status` and `apply`, or those would load the agent too.
  workspace: [
    'cli/open.ts',
    'checks/check.ts',
    'operations/apply.ts',
    'operations/installs.ts',
    'operations/reports/changes.ts',
    'operations/reports/checks.ts',
    'tools/mcp/server-entry.ts',
    'workspace/review.ts',
  ],
  agent: ['cli/subcommands/run.ts', 'model/chat-session.ts', 'model/wire-format.ts'],
};

export const startUpChunks = Object.entries(STAGES).map(([name, files]) => {
  const ids = files.map((file) => findSource(name, file));
  return { name, test: (id) => ids.includes(id) };
});

/** A stage that names a moved file would still build, and only start more slowly. */
function findSource(stage, file) {
  const path = fileURLToPath(new URL(`../src/${file}`, import.meta.url));
  if (existsSync(path)) return path;
  throw new Error(
    `The start-up stage "${stage}" names src/${file}, which does not exist. Correct scripts/start-up-chunks.js.`,
  );
}
