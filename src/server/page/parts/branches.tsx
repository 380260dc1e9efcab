import { useState } from 'hono/jsx/dom';
import { type DeliveredBranch, refspecOf, type UnlandedWork } from '../../../environments/api.ts';
import { Prose, type View } from './basics.tsx';

type Fetchable = UnlandedWork | DeliveredBranch;

export function Branches({ label, branches }: { label: string; branches: Fetchable[] }): View {
  return (
    <ul class="card rows" aria-label={label}>
      {branches.map((branch) => (
        <Branch branch={branch} />
      ))}
    </ul>
  );
}

function Branch({ branch }: { branch: Fetchable }): View {
  const { name, repo, mirror } = branch;
  const pushed = 'pushed' in branch ? branch.pushed : null;
  const why = pushed?.problem ?? (pushed?.status === 'link' && 'the server has no `gh`.');
  const unopened = why && `No pull request was opened: ${why}`;
  const [isCopied, setCopied] = useState(false);
  const refspec = refspecOf(branch);
  const word = /^[\w./:-]+$/.test(refspec) ? refspec : `'${refspec.replaceAll("'", "'\\''")}'`;
  const command = `git fetch ${mirror} ${word}`;
  const copy = (): Promise<void> =>
    navigator.clipboard.writeText(command).then(() => setCopied(true));
  return (
    <li>
      <div class="grow">
        <p>
          <strong>{name}</strong>{' '}
          <span class="quiet">{`in ${repo}${pushed ? ', pushed ' : ''}`}</span>
          {pushed?.url?.match(/^https?:\/\//) && (
            <a href={pushed.url}>
              {pushed.status === 'link' ? 'Open a pull request' : 'Pull request'}
            </a>
          )}
        </p>
        <code class="fetch">{command}</code>
        <p class="cause">{unopened ? <Prose text={unopened} /> : ''}</p>
      </div>
      <button type="button" onClick={copy}>
        {isCopied ? 'Copied' : 'Copy'}
      </button>
    </li>
  );
}
