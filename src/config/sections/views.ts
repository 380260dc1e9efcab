import * as z from 'zod';
import { choice, group, setting } from '../setting.ts';

export const viewSettings = {
  view: group({
    kind: setting(choice(['auto', 'overlay', 'clone']).default('auto'), {
      description: 'How commands see the draft: `auto`, `overlay` or `clone`.',
      variable: 'HAMSTER_VIEW',
    }),
    exclude: setting(z.array(z.string()).default([]), {
      description: 'Patterns, as in `.gitignore`, that a clone leaves out.',
      safeInProject: true,
    }),
    maxFileMb: setting(z.int().positive().default(1024), {
      description: 'The size of the largest file that a clone copies, in megabytes.',
    }),
  }),
  maxOutputMb: setting(z.int().positive().default(1024), {
    description: 'How much a command may print before it is stopped, in megabytes.',
  }),
  minFreeMb: setting(z.int().positive().default(2048), {
    description:
      'How much of the disk must stay free, in megabytes. A command that goes past it, or past half of what was free, whichever leaves less, is stopped.',
  }),
  bubblewrap: group({
    memoryMb: setting(z.int().positive().optional(), {
      description:
        "The memory that a command may use, in megabytes. By default 3/4 of the machine's.",
    }),
    processes: setting(z.int().positive().default(2048), {
      description: 'How many processes a command may have at once.',
    }),
  }),
};
