import type { RepoDiff } from '../../../environments/api.ts';
import { useData } from '../hooks.ts';
import { deliveryPath } from '../request.ts';
import { type Markup, Pending } from './basics.tsx';

/** More would make the page crawl, and are better read with git. */
const MOST_LINES = 5000;
const LINE_KINDS: Record<string, string> = { '+': 'added', '-': 'removed', '@': 'hunk' };

/** `version` changes whenever more has landed. */
export function Diff({ id, version }: { id: string; version: string }): Markup {
  const loaded = useData<RepoDiff[]>(`${deliveryPath(id)}/diff`, { isLive: false, version });
  return (
    <section aria-label="Changes" hidden={loaded.data?.length === 0 && !loaded.problem}>
      <h2>Changes</h2>
      {(!loaded.data || loaded.problem) && <Pending loaded={loaded} />}
      {loaded.data?.map((diff) => (
        <RepoChanges diff={diff} />
      ))}
    </section>
  );
}

function RepoChanges({ diff }: { diff: RepoDiff }): Markup {
  const lines = diff.patch.split('\n');
  const files = lines
    .slice(0, MOST_LINES)
    .join('\n')
    .split(/^diff --git /m);
  const isCut = diff.isCut || lines.length > MOST_LINES;
  return (
    <div class="stack">
      {files.slice(1).map((patch) => (
        <FileChanges repo={diff.repo} patch={patch} />
      ))}
      <p class="hint">
        {isCut ? 'The rest is too long to show. Fetch the branch to read it.' : ''}
      </p>
    </div>
  );
}

function FileChanges({ repo, patch }: { repo: string; patch: string }): Markup {
  const [names = '', ...rest] = patch.replace(/\n$/, '').split('\n');
  const path = pathIn(names, rest);
  // With no hunk, the header says what happened: a rename, a mode, a binary file.
  const firstHunk = rest.findIndex((line) => line.startsWith('@@'));
  const lines = rest.slice(Math.max(firstHunk, 0));
  const total = (sign: string): number => lines.filter((line) => line.startsWith(sign)).length;
  return (
    <details class="card diff" open>
      <summary>
        <code>
          <span class="quiet">{repo}/</span>
          {path}
        </code>
        <span class="plus">+{total('+')}</span>
        <span class="minus">−{total('-')}</span>
      </summary>
      <pre>
        {lines.map((line) => (
          <span class={LINE_KINDS[line.charAt(0)]}>{line || ' '}</span>
        ))}
      </pre>
    </details>
  );
}

/** The file's new name. Unless it was renamed, `names` holds that twice: `a/NAME b/NAME`. */
function pathIn(names: string, header: string[]): string {
  const renamed = header.find((line) => line.startsWith('rename to '));
  if (renamed) return unquote(renamed.slice('rename to '.length));
  return unquote(names.slice((names.length + 1) / 2)).slice('b/'.length);
}

/** Git quotes a name that holds a quote or a backslash. A control character stays spelled out. */
function unquote(name: string): string {
  return name.startsWith('"') ? name.slice(1, -1).replace(/\\(["\\])/g, '$1') : name;
}
