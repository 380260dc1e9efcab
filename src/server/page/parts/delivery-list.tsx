import type { Delivery } from '../../../environments/api.ts';
import { deliveryPath } from '../request.ts';
import { dateOf } from '../wording.ts';
import { DeliveryPill, type View } from './basics.tsx';

export function DeliveryList({ deliveries }: { deliveries: Delivery[] }): View {
  return (
    <ul class="card rows" aria-label="Deliveries">
      {deliveries.map((delivery) => (
        <DeliveryRow key={delivery.id} delivery={delivery} />
      ))}
    </ul>
  );
}

function DeliveryRow({ delivery }: { delivery: Delivery }): View {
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
