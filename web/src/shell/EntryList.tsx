import { ActionIcon, Tooltip } from "@mantine/core";
import { IconTrash } from "@tabler/icons-react";
import { type KeyboardEvent, useState } from "react";
import { StateIcon } from "../parts/State";
import type { RunStatus } from "../run/events";
import type { Entry } from "./entries";
import { addressOf, type Place } from "./place";

const NEEDS_A_MARK: (RunStatus | undefined)[] = ["running", "waiting", "interrupted"];

interface Props {
  groups: [string, Entry[]][];
  place: Place;
  onOpen: (address: string) => void;
  onDelete: (entry: Entry, opener: HTMLElement) => void;
}

function moveFocus(event: KeyboardEvent<HTMLAnchorElement>) {
  const links = [...document.querySelectorAll<HTMLAnchorElement>(".entry > a")];
  const at = links.indexOf(event.currentTarget);
  const to = { ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: links.length - 1 }[event.key];
  if (to === undefined) return;
  event.preventDefault();
  links[to]?.focus();
}

/** Tab stops at one entry only, however many there are. The arrow keys reach the others. */
export function EntryList({ groups, place, onOpen, onDelete }: Props) {
  const [focused, setFocused] = useState<string>();
  const addresses = groups.flatMap(([, group]) => group.map((entry) => addressOf(entry.place)));
  const stop = [focused, addressOf(place)].find((each) => each && addresses.includes(each)) ?? addresses[0];

  return groups.map(([label, group]) => (
    <section key={label} aria-label={label}>
      <h2 className="caption">{label}</h2>
      {group.map((entry) => {
        const address = addressOf(entry.place);
        const title = entry.title.slice(0, 200);
        const tabIndex = address === stop ? 0 : -1;
        return (
          <div key={address} className="entry">
            <a
              href={address}
              title={title}
              tabIndex={tabIndex}
              aria-current={address === addressOf(place)}
              onFocus={() => setFocused(address)}
              onKeyDown={moveFocus}
              onClick={() => onOpen(address)}
            >
              <span className="one-line">
                {title}
                {entry.excerpt && !title.startsWith(entry.excerpt) && (
                  <div className="figures one-line" title={entry.excerpt}>
                    {entry.excerpt}
                  </div>
                )}
              </span>
              {entry.status && NEEDS_A_MARK.includes(entry.status) && (
                <StateIcon state={entry.status} size={14} />
              )}
            </a>
            <Tooltip label="Delete">
              <ActionIcon
                size="sm"
                tabIndex={tabIndex}
                aria-label={`Delete ${title}`}
                onClick={(event) => onDelete(entry, event.currentTarget)}
              >
                <IconTrash size={15} />
              </ActionIcon>
            </Tooltip>
          </div>
        );
      })}
    </section>
  ));
}
