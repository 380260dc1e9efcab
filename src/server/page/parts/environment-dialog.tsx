import { useState } from 'hono/jsx/dom';
import type { Environment, SavedEnvironment } from '../../../environments/api.ts';
import type { EnvironmentEdit, RepoInput } from '../../../environments/inputs.ts';
import { isSameRepo, mergeField, mergeRepos } from '../../../environments/merge-edit.ts';
import { environmentPath, isRefused, request } from '../request.ts';
import { type Markup, typedIn } from './basics.tsx';
import { Chip, Dialog, saveAgain } from './dialog.tsx';
import { RepoFields, useRepoForm } from './repo-fields.tsx';
import { showSaved } from './toast.tsx';

interface EnvironmentDialogProps {
  /** Without one, the dialog creates. */
  environment?: Environment;
  onSaved(environment: Environment): void;
  onClose(): void;
}

export function EnvironmentDialog({
  environment,
  onSaved,
  onClose,
}: EnvironmentDialogProps): Markup {
  // The form is of the environment as it was when opened, however that changes meanwhile.
  const [base, setBase] = useState(environment);
  const [name, setName] = useState(base?.name ?? '');
  const [removed, setRemoved] = useState<string[]>([]);
  const repoForm = useRepoForm(base?.repos ?? []);
  const present = (environment?.id === base?.id ? environment : base)?.variables ?? [];
  const kept = present.filter((key) => !removed.includes(key));
  const hasOtherRepos = (): boolean =>
    repoForm.repos.length !== base?.repos.length ||
    repoForm.repos.some((repo, place) => !isSameRepo(repo, base.repos[place]));

  async function submit(form: FormData): Promise<void> {
    // An edit saves only what the form has shown.
    if (!base) await repoForm.suggest();
    const variables = String(form.get('variables')) || undefined;
    const body = { name, repos: repoForm.repos, variables };
    const saved = await (base
      ? saveEdit(base, variables)
      : request<SavedEnvironment>('POST', '/environments', { body }));
    showSaved(saved);
    onSaved(saved.environment);
  }

  async function saveEdit(
    was: Environment,
    variables: string | undefined,
  ): Promise<SavedEnvironment> {
    const path = environmentPath(was.name);
    const body: EnvironmentEdit = {
      ...(name !== was.name && { name }),
      ...(hasOtherRepos() && { repos: repoForm.repos }),
      was: { id: was.id, name: was.name, repos: was.repos, revision: was.revision },
      variables,
      removeVariables: removed.filter((key) => present.includes(key)),
    };
    return request<SavedEnvironment>('PATCH', path, { body }).catch(async (error) => {
      if (!isRefused(error, 'stale')) throw error;
      const now = (await request<Environment[]>('GET', '/environments')).find(
        ({ id }) => id === was.id,
      );
      if (!now) throw error;
      repoForm.load(
        mergeRepos<RepoInput>({ was: was.repos, edited: repoForm.repos, now: now.repos }).value,
      );
      setName(mergeField('', { was: was.name, edited: name, now: now.name }).value);
      setBase(now);
      throw saveAgain(error);
    });
  }

  return (
    <Dialog
      title={base ? `Edit ${base.name}` : 'New environment'}
      verb="Save and build"
      isEdited={base && (removed.length > 0 || hasOtherRepos())}
      submit={submit}
      onClose={onClose}
    >
      <label class="field">
        Name
        <input
          required
          maxlength={64}
          placeholder="staging"
          value={name}
          onInput={(event) => setName(typedIn(event))}
        />
      </label>
      <RepoFields form={repoForm} />
      <div class="field">
        <label for="variables">Variables</label>
        <textarea
          id="variables"
          name="variables"
          class="paste"
          rows={4}
          placeholder="Paste a whole .env file"
          autocapitalize="off"
          aria-describedby="about-variables"
        />
        <p id="about-variables" class="hint">
          Values are encrypted, and never shown again. The last one for a key wins.
        </p>
        <ul class="chips keys">
          {kept.map((key) => (
            <Chip key={key} label={key} onRemove={() => setRemoved([...removed, key])} />
          ))}
        </ul>
      </div>
    </Dialog>
  );
}
