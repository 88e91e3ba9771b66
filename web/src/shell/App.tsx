import "./shell.css";
import { Burger, Drawer } from "@mantine/core";
import { useDisclosure, useMediaQuery } from "@mantine/hooks";
import { useInfoQuery } from "../api/queries";
import { useSession } from "../api/token";
import { Problem } from "../parts/Problem";
import { OwnerContext } from "../parts/useKept";
import { Conversation } from "../thread/Conversation";
import { Brand } from "./Brand";
import { addressOf, usePlace } from "./place";
import { Sidebar } from "./Sidebar";
import { SignIn } from "./SignIn";

export function App() {
  const { token, refused } = useSession();
  if (refused) return <SignIn refused={token !== null} />;
  return <SignedIn key={token} hasToken={token !== null} />;
}

/** Waits to hear who it is. An app that mounts the page may have a sign-in of its own, such as a cookie. */
function SignedIn({ hasToken }: { hasToken: boolean }) {
  const { data, error, isFetched } = useInfoQuery();
  if (!data) return hasToken ? <Problem text={error?.message} /> : isFetched && <SignIn refused={false} />;
  return (
    <OwnerContext key={data.owner} value={data.owner}>
      <Shell />
    </OwnerContext>
  );
}

function Shell() {
  const place = usePlace();
  const narrow = useMediaQuery("(width < 820px)", false, { getInitialValueInEffect: false });
  const [menuOpen, menu] = useDisclosure();
  return (
    <div className="shell">
      {narrow ? (
        <header className="top-bar">
          <Burger size="sm" aria-label="Conversations" onClick={menu.open} />
          <Brand />
          <Drawer.Root opened={menuOpen} onClose={menu.close} size={290}>
            <Drawer.Overlay />
            <Drawer.Content aria-label="Conversations">
              <Sidebar place={place} onLeave={menu.close} />
            </Drawer.Content>
          </Drawer.Root>
        </header>
      ) : (
        <Sidebar place={place} />
      )}
      <Conversation key={addressOf(place)} place={place} />
    </div>
  );
}
