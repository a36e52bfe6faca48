import { render } from "preact";
import { useEffect, useState } from "preact/hooks";
import { ApiError, Client } from "./client";
import type { Identity } from "./model";
import { SignIn } from "./pages/sign-in";
import { Shell } from "./parts/shell";
import { type Session, SessionContext } from "./session";

// In sessionStorage, the token goes when its tab closes.
const TOKEN = "cordon.token";

function App() {
  const stored = sessionStorage.getItem(TOKEN);
  const [session, setSession] = useState<Session | "restoring" | null>(stored ? "restoring" : null);
  const signOut = () => (sessionStorage.clear(), setSession(null));

  async function signIn(token: string) {
    const identity = await new Client(token).get<Identity>("v1/whoami").catch((error) => {
      throw error instanceof ApiError && error.status === 401
        ? new Error("The service does not know this token.")
        : error;
    });
    sessionStorage.setItem(TOKEN, token);
    setSession({ client: new Client(token, signOut), identity });
  }

  useEffect(() => void (stored && signIn(stored).catch(signOut)), []);
  if (session === "restoring") return null;
  if (!session) return <SignIn signIn={signIn} />;
  return (
    <SessionContext.Provider value={session}>
      <Shell signOut={signOut} />
    </SessionContext.Provider>
  );
}

render(<App />, document.body);
