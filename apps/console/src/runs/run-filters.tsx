import { useEffect, useRef, type ComponentProps, type ReactNode } from 'react';
import { useDefinitionOptions } from '../definitions/use-definitions.ts';
import { visible, words } from '../format.ts';
import { changed, Link, navigate, useUrl } from '../shell/router.tsx';
import { Field, Filter, Form, textOf, type Option } from '../ui/forms.tsx';
import { STATUS_TONES } from '../ui/parts.tsx';

const FURTHER = ['since', 'until', 'version', 'tool', 'outcome', 'thread', 'requester'];
const TYPED = ['q', ...FURTHER];
export const FILTERS = [...TYPED, 'definition', 'status', 'denied', 'counted'];

const STATUSES = Object.keys(STATUS_TONES).map((status): Option => [status, words(status)]);
const DENIALS: Option[] = [
  ['', 'Denied or not'],
  ['true', 'Had a denial'],
  ['false', 'Had no denial'],
];

function apply(form: FormData): void {
  navigate(changed({ ...Object.fromEntries(TYPED.map((name) => [name, textOf(form, name)])), cursor: null }));
}

export function RunFilters(): ReactNode {
  const { searchParams } = useUrl();
  const isSet = (name: string): boolean => searchParams.has(name);
  const further = FURTHER.filter(isSet).map((name) => `${name} ${searchParams.get(name)}`);
  return (
    <search>
      <Form className="stack tight" onSubmit={apply}>
        <div className="row run-search">
          <Typed
            name="q"
            type="search"
            aria-label="Search runs"
            placeholder="A member, an order, a coupon or any words"
          />
          <button>Search</button>
          <Filter
            name="definition"
            label="Definition"
            options={[['', 'All definitions'], ...useDefinitionOptions()]}
          />
          <Filter name="status" label="Status" options={[['', 'Any status'], ...STATUSES]} />
          <Filter name="denied" label="Denials" options={DENIALS} />
          {FILTERS.some(isSet) && <Link to="/runs">Clear</Link>}
        </div>
        <details>
          <summary>
            More filters <strong className="clipped">{visible(further.join(', '))}</strong>
          </summary>
          <div className="run-filters">
            <Field label="From (UTC)">
              <Typed name="since" type="date" max="9999-12-31" />
            </Field>
            <Field label="To (UTC)">
              <Typed name="until" type="date" max="9999-12-31" />
            </Field>
            <Field label="Version">
              <Typed name="version" type="number" min={1} />
            </Field>
            {['tool', 'outcome', 'thread', 'requester'].map((name) => (
              <Field key={name} label={words(name)}>
                <Typed name={name} />
              </Field>
            ))}
            <button>Apply</button>
          </div>
        </details>
      </Form>
    </search>
  );
}

/** Follows the URL's parameter `name`, as after Back, and keeps the focus while it does. */
function Typed({ name, ...rest }: ComponentProps<'input'> & { name: string }): ReactNode {
  const value = useUrl().searchParams.get(name) ?? '';
  const input = useRef<HTMLInputElement>(null);
  useEffect(() => {
    if (input.current) input.current.value = value;
  }, [value]);
  return <input {...rest} ref={input} name={name} />;
}
