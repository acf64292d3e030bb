// Signing in and out, and watching whether the service is there.

const HEARTBEAT_MILLISECONDS = 3000;
const WRONG_TOKEN = 'That is no operator token of this service.';

/** The page opens only once the service has accepted the token. */
async function signIn(token) {
  // A header cannot hold other characters, and `fetch` would fail as it does with no network.
  if (!/^[!-~]+$/.test(token)) return update({ notice: warning(WRONG_TOKEN) });
  update({ notice: null });
  try {
    const { name } = await call('reviewer', { token });
    sessionStorage.token = token;
    refresh({ token, reviewer: name, outage: null });
  } catch (failure) {
    if (failure.isPassing) update({ notice: warning(`You are not signed in. ${failure.message}`) });
    else update({ notice: warning(isTokenRefused(failure) ? WRONG_TOKEN : failure.message), outage: null });
  }
}

function signOut(reason) {
  abandonCalls();
  sessionStorage.clear();
  update({ ...blankState(), view: state.view, outage: state.outage, notice: reason ? warning(reason) : null });
}

/** A reload keeps the token and the filter, in this tab alone. The first heartbeat checks the token. */
function resumeSession() {
  update({ view: viewInAddress(), token: sessionStorage.token ?? null, filter: storedFilter() });
  beatFromNowOn();
}

async function beatFromNowOn() {
  for (;;) {
    const signedOut = new Promise((resolve) => (openCalls.signal.onabort = resolve));
    if (state.token || state.outage) await Promise.race([beat(), signedOut]);
    await new Promise((resolve) => setTimeout(resolve, HEARTBEAT_MILLISECONDS));
  }
}

async function beat() {
  const token = state.token;
  try {
    const { name } = await call('reviewer');
    if (state.outage || !state.reviewer) refresh({ reviewer: name, outage: null });
    await lookIntoDoubt();
  } catch (failure) {
    // With no token, a refusal is the sign that the service is back.
    update({ outage: !token && !failure.isPassing ? null : failure.message });
  }
}

$('#sign-in').onsubmit = (event) => {
  event.preventDefault();
  const token = $('#token').value.trim();
  event.target.reset();
  signIn(token);
};
$('#sign-out').onclick = () => signOut();
