// The one place that calls the service, and that tells a refusal from no answer.

const UNREACHABLE = 'The service cannot be reached.';
const PATIENCE_MILLISECONDS = { GET: 10000, POST: 20000 };

class CallFailure extends Error {
  /** After a passing failure, the same call may work later. After a refusal, the service has done nothing. */
  constructor(message, { status, isPassing, isRefusal }) {
    super(message);
    Object.assign(this, { status, isPassing, isRefusal });
  }
}

let openCalls = new AbortController();

/** The calls that are under way never return, so nothing that one operator began can touch the next one's page. */
function abandonCalls() {
  openCalls.abort();
  openCalls = new AbortController();
}

const never = () => new Promise(() => {});

/** Resolves to the service's answer, or throws a `CallFailure`. It is a POST if it has a body. */
async function call(path, { query = {}, body, token = state.token } = {}) {
  const abandoned = openCalls.signal;
  const reply = await exchange(path, query, body, token, abandoned).catch(() => null);
  if (abandoned.aborted) return never();
  if (reply?.status === 200) return reply.json;

  const failure = failureOf(reply);
  if (isTokenRefused(failure) && token && token === state.token) {
    signOut('The service no longer accepts this token.');
    return never();
  }
  if (failure.isPassing) update({ outage: failure.message });
  throw failure;
}

/** The token travels in a header, so no other origin can make the browser send it. */
async function exchange(path, query, body, token, abandoned) {
  const method = body ? 'POST' : 'GET';
  const given = Object.entries(query).filter(([, value]) => value != null && value !== '');
  const response = await fetch(`v1/${path}?${new URLSearchParams(given)}`, {
    method,
    headers: { 'Content-Type': 'application/json', ...(token && { Authorization: `Bearer ${token}` }) },
    body: body && JSON.stringify(body),
    signal: AbortSignal.any([abandoned, AbortSignal.timeout(PATIENCE_MILLISECONDS[method])]),
  });
  return { status: response.status, json: await response.json() };
}

function failureOf(reply) {
  const status = reply?.status;
  const reason = reply?.json?.error;
  // The service always gives a reason, and never these statuses. So a proxy has answered, or nobody has.
  if (typeof reason !== 'string' || status === 502 || status === 504) {
    return new CallFailure(UNREACHABLE, { isPassing: true, isRefusal: false });
  }
  const isPassing = status === 408 || status === 429 || status >= 500;
  const message = `${isPassing ? 'The service cannot answer now' : 'The service refused'}: ${reason}.`;
  // The service may have failed halfway through its work.
  return new CallFailure(message, { status, isPassing, isRefusal: status < 500 });
}

const isTokenRefused = ({ status }) => status === 401 || status === 403;

/** Up to `wanted` items of a list. `fetchPage(last, limit)` gives those that follow the item `last`. */
async function firstOf(wanted, pageLength, fetchPage) {
  let items = [];
  while (items.length < wanted) {
    const limit = Math.min(pageLength, wanted - items.length);
    const page = await fetchPage(items.at(-1), limit);
    items = items.concat(page);
    if (page.length < limit) break;
  }
  return items;
}
