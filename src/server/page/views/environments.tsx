import { useEffect, useState } from 'hono/jsx/dom';
import { type Environment, isBuilding } from '../../../environments/api.ts';
import { count } from '../../../platform/wording.ts';
import { holds, type Member } from '../../access/roles.ts';
import { useData } from '../hooks.ts';
import { Empty, Heading, type Markup, Pending, Pill, Prose } from '../parts/basics.tsx';
import { DeliverButton } from '../parts/deliver-button.tsx';
import { EnvironmentDialog } from '../parts/environment-dialog.tsx';
import { environmentPath } from '../request.ts';
import { dateOf } from '../wording.ts';

export function EnvironmentsView({ member }: { member: Member }): Markup {
  const loaded = useData<Environment[]>('/environments');
  const [isCreating, setCreating] = useState(false);
  // What was just saved shows at once, until the list has been read again.
  const [created, setCreated] = useState<Environment | undefined>(undefined);
  useEffect(() => setCreated(undefined), [loaded]);
  const isUnlisted = created && !loaded.data?.some(({ name }) => name === created.name);
  const environments = isUnlisted ? [...(loaded.data ?? []), created] : loaded.data;
  const mayCreate = holds(member, 'creator');
  return (
    <div class="view">
      <Heading title="Environments" about="Repos that are built and ready for a brief.">
        {mayCreate && (
          <button type="button" class="primary" onClick={() => setCreating(true)}>
            New environment
          </button>
        )}
      </Heading>
      {!loaded.data && <Pending loaded={loaded} />}
      {environments?.length === 0 && (
        <Empty title="No environments yet">
          {mayCreate
            ? 'Name its repos, paste a .env and give its commands. Hamster builds it once, and every delivery starts from that snapshot.'
            : 'A Creator or an admin can set one up.'}
        </Empty>
      )}
      <ul class="card rows" aria-label="Environments">
        {environments?.map((environment) => (
          <EnvironmentRow key={environment.id} environment={environment} member={member} />
        ))}
      </ul>
      {isCreating && <EnvironmentDialog onSaved={setCreated} onClose={() => setCreating(false)} />}
    </div>
  );
}

function EnvironmentRow(props: { environment: Environment; member: Member }): Markup {
  const { name, status, repos, problem, stale } = props.environment;
  const address = `#${environmentPath(name)}`;
  return (
    <li>
      <div class="grow">
        <div class="titled">
          <a class="name" href={address}>
            {name}
          </a>
          <span role="status">
            <Pill status={status} />
          </span>
          {stale && !isBuilding(status) && <Pill status="stale" />}
        </div>
        <div class="tags">
          {repos.map((repo) => (
            <code class="tag" title={repo.source}>
              {repo.name}
            </code>
          ))}
          <span class="quiet">{factsOf(props.environment)}</span>
        </div>
        {problem && (
          <p class="cause">
            <Prose text={problem.split('\n')[0] ?? ''} /> <a href={address}>See the log</a>
          </p>
        )}
      </div>
      <DeliverButton {...props} />
    </li>
  );
}

export function factsOf({ variables, snapshot }: Environment): string {
  const built = snapshot ? `built ${dateOf(snapshot.builtAt)}` : 'no snapshot yet';
  return `${count(variables.length, 'variable')} · ${built}`;
}
