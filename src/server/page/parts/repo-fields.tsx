import { useState } from 'hono/jsx/dom';
import type { RepoInput } from '../../../environments/inputs.ts';
import { nameAfter } from '../../../environments/repos/name-after.ts';
import { typedIn, type View } from './basics.tsx';
import { Chip } from './dialog.tsx';

export const COMMANDS = [
  ['install', 'Install', 'npm ci'],
  ['build', 'Build', 'npm run build'],
  ['test', 'Test', 'npm test'],
  ['run', 'Run', 'npm start'],
] as const;

interface Props {
  repos: RepoInput[];
  onChange(repos: RepoInput[]): void;
}

/** A chip for each repo, and below them the commands of the one that is picked. */
export function RepoFields({ repos, onChange }: Props): View {
  const [picked, pick] = useState(0);
  const place = Math.min(picked, repos.length - 1);
  const repo = repos[place];

  const add = ({ target }: Event): void => {
    const input = target as HTMLInputElement;
    const source = input.value.trim();
    if (!source) return;
    input.value = '';
    pick(repos.length);
    onChange([...repos, { source }]);
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.key !== 'Enter') return;
    event.preventDefault();
    add(event);
  };
  const set = (field: string, value: string | undefined): void =>
    onChange(repos.map((each, at) => (at === place ? { ...each, [field]: value } : each)));

  return (
    <div class="field">
      <label for="source">Repos</label>
      <input
        id="source"
        name="source"
        placeholder="A git URL, then Enter"
        autocapitalize="off"
        onKeyDown={onKeyDown}
      />
      <ul class="chips">
        {repos.map((each, at) => (
          <Chip label={nameOf(each)} onRemove={() => onChange(repos.toSpliced(at, 1))}>
            <button type="button" aria-pressed={`${at === place}`} onClick={() => pick(at)}>
              {nameOf(each)}
            </button>
          </Chip>
        ))}
      </ul>
      {repo && (
        <fieldset class="commands" key={`${place} ${repo.source}`}>
          <legend>{repo.source}</legend>
          {COMMANDS.map(([field, label, example]) => (
            <div class="field">
              <label for={field}>{label}</label>
              <textarea
                id={field}
                rows={1}
                placeholder={example}
                autocapitalize="off"
                value={repo[field] ?? ''}
                onInput={(event) => set(field, typedIn(event))}
              />
            </div>
          ))}
          <label class="field">
            Branch
            <input
              placeholder="The default branch"
              value={repo.branch ?? ''}
              onInput={(event) => set('branch', typedIn(event) || undefined)}
            />
          </label>
          <label class="field">
            Folder
            <input
              placeholder={nameOf(repo)}
              value={repo.name ?? ''}
              onInput={(event) => set('name', typedIn(event) || undefined)}
            />
          </label>
        </fieldset>
      )}
    </div>
  );
}

function nameOf({ name, source }: RepoInput): string {
  return name ?? nameAfter(source);
}
