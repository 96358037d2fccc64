const POLL_MS = 3000;

const live = document.getElementById('live');
const notice = document.getElementById('alert');
let shown = live.innerHTML;
let events;
let drawing = Promise.resolve();

/** The server draws every state, so an update is this page fetched again. */
async function redraw() {
  const response = await fetch(location.href);
  if (response.status === 401) return location.reload();
  const fresh = new DOMParser().parseFromString(await response.text(), 'text/html').getElementById('live');
  if (!response.ok) throw new Error(fresh.textContent);
  if (fresh.innerHTML !== shown) {
    shown = fresh.innerHTML;
    live.replaceChildren(...fresh.childNodes);
  }
  listen(fresh.dataset.events);
}

const STALE = 'The service does not answer, so this may be out of date.';

function update() {
  drawing = drawing.then(redraw).then(
    () => notice.textContent === STALE && notice.replaceChildren(),
    () => notice.replaceChildren(STALE),
  );
  return drawing;
}

function listen(url) {
  if (!url || (events && events.readyState !== EventSource.CLOSED)) return;
  events = new EventSource(url);
  let waiting = false;
  events.addEventListener('status', () => {
    if (waiting) return;
    waiting = true;
    drawing.then(() => {
      waiting = false;
      update();
    });
  });
  events.addEventListener('end', ({ target }) => target.close());
}

async function send(form) {
  const inputs = Object.fromEntries(new FormData(form));
  // Kept until there is an answer, so that a second click after a lost one starts nothing more.
  form.dataset.key ??= crypto.getRandomValues(new Uint32Array(4)).join('-');
  const response = await fetch(form.getAttribute('action'), {
    method: 'POST',
    headers: { 'Content-Type': 'application/json', 'Idempotency-Key': form.dataset.key },
    body: JSON.stringify({ inputs }),
  });
  const { id, error, problems } = await response.json();
  if (response.status !== 503) delete form.dataset.key;
  if (!response.ok) throw new Error(problems?.map(({ path, message }) => `${path}: ${message}`).join('\n') ?? error);
  if (location.pathname === `/campaigns/${id}`) await update();
  else location.assign(`/campaigns/${id}`);
}

document.addEventListener('submit', async (event) => {
  const { target: form, submitter } = event;
  if (!('api' in form.dataset)) return;
  event.preventDefault();
  if (form.dataset.confirm && !confirm(form.dataset.confirm)) return;
  const output = form.querySelector('output') ?? notice;
  output.replaceChildren();
  submitter.disabled = true;
  await send(form).catch(({ message }) => output.replaceChildren(message));
  submitter.disabled = false;
});

listen(live.dataset.events);
if ('poll' in live.dataset) {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    if (!document.hidden && events?.readyState !== EventSource.OPEN) await update();
  }
}
