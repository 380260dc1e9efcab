import type { Delivery } from '../../../environments/api.ts';
import { useData } from '../hooks.ts';
import { DeliveryPill, Empty, Heading, type Markup, Pending } from '../parts/basics.tsx';
import { deliveryPath } from '../request.ts';
import { dateOf } from '../wording.ts';

export function DeliveriesView(): Markup {
  const loaded = useData<Delivery[]>('/deliveries');
  return (
    <div class="view">
      <Heading title="Deliveries" about="The latest briefs, each built in a sandbox of its own." />
      {loaded.data ? <DeliveryList deliveries={loaded.data} /> : <Pending loaded={loaded} />}
      {loaded.data?.length === 0 && (
        <Empty title="No deliveries yet">
          Press Deliver on an <a href="#/">environment</a>, and pick a brief.
        </Empty>
      )}
    </div>
  );
}

export function DeliveryList({ deliveries }: { deliveries: Delivery[] }): Markup {
  return (
    <ul class="card rows" aria-label="Deliveries">
      {deliveries.map((delivery) => (
        <DeliveryRow key={delivery.id} delivery={delivery} />
      ))}
    </ul>
  );
}

function DeliveryRow({ delivery }: { delivery: Delivery }): Markup {
  const { id, brief, environment, by, branches, createdAt, retriedAs } = delivery;
  const facts = [environment, by, dateOf(createdAt), retriedAs && 'retried'];
  return (
    <li>
      <div class="grow">
        <a class="name" href={`#${deliveryPath(id)}`}>
          {brief.title}
        </a>
        <p class="quiet">{facts.filter(Boolean).join(' · ')}</p>
      </div>
      <code class="tag wide-only">{branches[0]?.name ?? ''}</code>
      <DeliveryPill delivery={delivery} />
    </li>
  );
}
