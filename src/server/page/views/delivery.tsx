import { useState } from 'hono/jsx/dom';
import { type Delivery, type DeliveryEvent, isLive } from '../../../environments/api.ts';
import type { Report } from '../../../ship/events.ts';
import { controls, type Member } from '../../access/roles.ts';
import { useData, useFeed } from '../hooks.ts';
import { Heading, Log, Pending, Problem, type View } from '../parts/basics.tsx';
import { Branches } from '../parts/branches.tsx';
import { Dialog } from '../parts/dialog.tsx';
import { Diff } from '../parts/diff.tsx';
import { WaveBoard } from '../parts/wave-board.tsx';
import { deliveryPath, request } from '../request.ts';
import { dateOf, durationOf, logOf } from '../wording.ts';

export function DeliveryView({ id, member }: { id: string; member: Member }): View {
  const loaded = useData<Delivery>(deliveryPath(id));
  const { data: events = [] } = useFeed<DeliveryEvent>(`${deliveryPath(id)}/events`);
  const delivery = loaded.data;
  if (!delivery) return <Pending loaded={loaded} />;

  const { brief, status, problem, branches, unlanded, report } = delivery;
  const remarks = report ? remarksOf(report) : [];
  return (
    <div class="view">
      <Heading title={brief.title} status={status} about={factsOf(delivery)}>
        {controls(member, delivery) && <Controls delivery={delivery} />}
      </Heading>
      <Problem text={problem} />
      <p class="note">{remarks.join('\n')}</p>
      <Branches label="Branches" branches={branches} />
      <WaveBoard events={events} isLive={isLive(status)} />
      {unlanded.length > 0 && (
        <section>
          <h2>Work that did not land</h2>
          <Branches label="Work that did not land" branches={unlanded} />
        </section>
      )}
      {branches.length > 0 && <Diff id={id} />}
      <div>
        <h2>Log</h2>
        <Log label="Delivery log" text={logOf(events)} />
      </div>
    </div>
  );
}

function Controls({ delivery: { id, status, branches } }: { delivery: Delivery }): View {
  const [deed, setDeed] = useState<'cancel' | 'retry' | 'push' | undefined>(undefined);
  const post = (deed: string, body?: object): Promise<Delivery> =>
    request('POST', `${deliveryPath(id)}/${deed}`, body);
  const push = (form: FormData): Promise<unknown> => post('push', { pullRequest: form.has('pr') });
  const retry = async (): Promise<void> => {
    location.hash = deliveryPath((await post('retry')).id);
  };
  const onClose = (): void => setDeed(undefined);
  return (
    <div class="actions">
      {isLive(status) && (
        <button type="button" onClick={() => setDeed('cancel')}>
          Stop
        </button>
      )}
      {!isLive(status) && status !== 'shipped' && (
        <button type="button" onClick={() => setDeed('retry')}>
          Retry
        </button>
      )}
      {branches.length > 0 && (
        <button type="button" class="primary" onClick={() => setDeed('push')}>
          Push
        </button>
      )}
      {deed === 'cancel' && (
        <Dialog
          title="Stop this delivery?"
          verb="Stop"
          isDangerous
          submit={() => post('cancel')}
          onClose={onClose}
        >
          <p>
            Tasks that have landed keep their branch, and a retry goes on from there. Unfinished
            work is kept on a branch for each task.
          </p>
        </Dialog>
      )}
      {deed === 'retry' && (
        <Dialog title="Retry this delivery?" verb="Retry" submit={retry} onClose={onClose}>
          <p>A new delivery goes on from what has landed, and builds the other tasks afresh.</p>
        </Dialog>
      )}
      {deed === 'push' && (
        <Dialog title="Push the work?" verb="Push" submit={push} onClose={onClose}>
          <p>Each branch goes to its repo, with the server's own git credentials.</p>
          <div class="choices">
            <label>
              <input type="checkbox" name="pr" /> Open a pull request too
            </label>
          </div>
        </Dialog>
      )}
    </div>
  );
}

function factsOf({ environment, by, createdAt, endedAt, report }: Delivery): string {
  const cost = report?.usage.cost;
  return [
    environment,
    by,
    dateOf(createdAt),
    endedAt && `took ${durationOf(endedAt - createdAt)}`,
    cost && `${report?.usage.isEstimate ? '~' : ''}$${cost.toFixed(2)}`,
    report && (report.validation ? `checks ${report.validation.status}` : 'no checks ran'),
  ]
    .filter(Boolean)
    .join(' · ');
}

/** What someone should read before they merge. */
function remarksOf({ reviews, resolutions, notes }: Report): string[] {
  const findings = reviews.flatMap((review) => review.findings);
  return [
    ...findings.map(
      ({ severity, path, line, problem }) => `${path}:${line} (${severity}): ${problem}`,
    ),
    ...resolutions.map(({ task, text }) => `${task}: ${text}`),
    ...notes,
  ];
}
