import type { Child } from 'hono/jsx';
import { useEffect, useRef } from 'hono/jsx/dom';
import type { JSX } from 'hono/jsx/jsx-runtime';
import { type Delivery, isUnverified } from '../../../environments/api.ts';
import type { Loaded } from '../hooks.ts';
import { labelOf, withOptionLabels } from '../wording.ts';

export type Markup = JSX.Element;

export function Pill({ status }: { status: string }): Markup {
  return <span class={`pill ${status}`}>{labelOf(status)}</span>;
}

/** A delivery's. Only work that checks have passed looks good. */
export function DeliveryPill({ delivery }: { delivery: Delivery }): Markup {
  const doubt = isUnverified(delivery)
    ? 'unverified'
    : delivery.report?.validation?.status === 'failed' && 'with old failures';
  if (delivery.status !== 'shipped' || !doubt) return <Pill status={delivery.status} />;
  return <span class="pill unverified">{`Shipped, ${doubt}`}</span>;
}

/** A message that was written for a terminal too: backticks mark code, and a flag names a control. */
export function Prose({ text }: { text: string }): Markup {
  const pieces = text.split(/`([^`\n]+)`/);
  return (
    <>
      {pieces.map((piece, place) => (place % 2 ? <code>{piece}</code> : withOptionLabels(piece)))}
    </>
  );
}

export function Note({ text }: { text: string }): Markup {
  return <p class="note">{text ? <Prose text={text} /> : ''}</p>;
}

/** The region is always there, so that a screen reader speaks what comes into it. */
export function Problem({ text }: { text: string | null | undefined }): Markup {
  return (
    <p class="problem" role="alert">
      {text ? <Prose text={text} /> : ''}
    </p>
  );
}

export function Pending({ loaded }: { loaded: Loaded<unknown> }): Markup {
  return loaded.problem ? <Problem text={loaded.problem} /> : <p class="loading">Loading…</p>;
}

export function Empty({ title, children }: { title: string; children: Child }): Markup {
  return (
    <div class="card empty">
      <h2>{title}</h2>
      <p>{children}</p>
    </div>
  );
}

interface HeadingProps {
  title: string;
  pill?: Child;
  about: Child;
  children?: Child;
}

export function Heading({ title, pill, about, children }: HeadingProps): Markup {
  useEffect(() => {
    document.title = `${title} · Hamster`;
  }, [title]);
  return (
    <div class="heading">
      <div>
        <div class="titled">
          <h1>{title}</h1>
          <span role="status">{pill}</span>
        </div>
        <p class="quiet">{about}</p>
      </div>
      <div class="actions">{children}</div>
    </div>
  );
}

/** It stays at its end as it grows, unless the reader has scrolled away. */
export function Log({
  label,
  text,
  isProse = false,
}: {
  label: string;
  text: string;
  isProse?: boolean;
}): Markup {
  const box = useRef<HTMLElement>(null);
  const isAtEnd = useRef(true);
  useEffect(() => {
    if (isAtEnd.current) box.current?.scrollTo(0, box.current.scrollHeight);
  }, [text]);
  const onScroll = (event: Event): void => {
    const { scrollHeight, scrollTop, clientHeight } = event.target as HTMLElement;
    isAtEnd.current = scrollHeight - scrollTop - clientHeight < 24;
  };
  return (
    <section class="log" aria-label={label} tabindex={0} ref={box} onScroll={onScroll}>
      <pre>{isProse && text ? <Prose text={text} /> : text || 'Nothing yet.'}</pre>
    </section>
  );
}

export function typedIn(event: Event): string {
  return (event.target as HTMLInputElement).value;
}
