import * as z from 'zod';
import { fileEntry } from '../draft/edit.ts';
import { HamsterError } from '../platform/errors.ts';
import { listSome } from '../platform/wording.ts';
import { applyPatch } from './files/apply-patch.ts';
import { prepareEdit, refuseMaskedTarget } from './files/file-edit.ts';
import type { Tolerance } from './files/find-matches.ts';
import { locate } from './files/locate.ts';
import { defineTool, flag } from './tool.ts';

const HOW_MATCHED: Record<Tolerance, string> = {
  exact: '',
  whitespace: ' The match was loose: line endings or trailing whitespace differed.',
  indent: " The match was loose: the indent differed, and the file's own was used.",
};

export const editFilePatch = defineTool({
  name: 'edit_file_patch',
  description:
    'Replace target_text in a file. Copy it exactly, without line numbers, with just enough ' +
    'lines to match once.',
  parameters: z.object({
    filepath: z.string(),
    target_text: z.string(),
    replacement_text: z.string(),
    replace_all: flag.optional(),
  }),
  onlyReads: false,
  subject: ({ filepath }) => filepath,
  prepare(args, context) {
    const { draft } = context.workspace;
    const located = locate(context.workspace, args.filepath);
    const { path } = located;
    const patch = {
      target: args.target_text,
      replacement: args.replacement_text,
      replaceAll: args.replace_all,
      mask: context.workspace.sandbox.secrets.mask,
    };

    return prepareEdit(located, context, {
      plan(now) {
        if (now.kind !== 'file') {
          throw new HamsterError(`${path} does not exist.`, { hint: 'Make it with write_file.' });
        }
        const before = draft.project.blobs.read(now.hash);
        refuseMaskedTarget(patch.target, before);
        const { content, ...found } = applyPatch(path, before, patch);
        return { from: now, to: fileEntry(draft, content, now), ...found };
      },
      finish({ from, to, lines, tolerance }) {
        context.seenFiles.notePatched(path, from, to);
        const where = `${lines.length === 1 ? 'line' : 'lines'} ${listSome(lines.map(String), 20)}`;
        return `Patched ${path} at ${where}.${HOW_MATCHED[tolerance]}`;
      },
    });
  },
});
