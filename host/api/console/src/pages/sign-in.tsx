import { useState } from "preact/hooks";
import { useAction } from "../hooks";
import { Logo, Problem } from "../parts/basics";

export function SignIn({ signIn }: { signIn: (token: string) => Promise<void> }) {
  const [token, setToken] = useState("");
  const { busy, error, act } = useAction();
  const submit = (event: Event) => {
    event.preventDefault();
    void act(() => signIn(token.trim().replace(/^Bearer\s+/i, "")));
  };
  return (
    <main class="sign-in">
      <form class="card stack" onSubmit={submit}>
        <h1>
          <Logo />
        </h1>
        <p class="faint">
          Sign in with a tenant's, an approver's or the admin's token. It stays in this tab, and you see what it may
          see.
        </p>
        <label class="stack">
          Token
          <input
            type="password"
            required
            autofocus
            autocomplete="off"
            value={token}
            onInput={(event) => setToken(event.currentTarget.value)}
          />
        </label>
        <button class="primary" disabled={busy}>
          Sign in
        </button>
        <Problem error={error} />
      </form>
    </main>
  );
}
