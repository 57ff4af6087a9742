// Every page works without this script. It keeps changing parts fresh, suggests people, and holds
// back a second click.
'use strict';

// Parts of a page that are still changing

const QUICK_POLLS = 20;
const QUICK_POLL_MS = 600;
const SLOW_POLL_MS = 2500;

/** Gives a region the content of its fresh copy, and keeps the focus on the same link. */
function replaceContent(region, fresh) {
  const hasFocus = region.contains(document.activeElement);
  const focusedHref = hasFocus && document.activeElement.getAttribute('href');
  region.replaceChildren(...fresh.childNodes);

  const links = [...region.querySelectorAll('a')];
  links.find((link) => link.getAttribute('href') === focusedHref)?.focus();
}

/** Fetches the page again and updates the region. Returns whether to go on polling. */
async function refresh(region) {
  const response = await fetch(location.href);
  const page = new DOMParser().parseFromString(await response.text(), 'text/html');
  const fresh = page.getElementById(region.id);

  if (!fresh) {
    if (response.status >= 500) {
      return true;
    }
    // The page has become another one, as when an import has ended.
    location.reload();
    return false;
  }

  if (fresh.innerHTML !== region.innerHTML) {
    replaceContent(region, fresh);
  }
  if (!fresh.hasAttribute('data-live')) {
    region.removeAttribute('data-live');
    return false;
  }
  return true;
}

async function poll(region, pollsSoFar) {
  let isChanging = true;
  if (!document.hidden) {
    try {
      isChanging = await refresh(region);
    } catch (error) {
      console.warn('The desk is not answering; trying again.', error);
    }
  }
  if (isChanging) {
    schedulePoll(region, pollsSoFar + 1);
  }
}

function schedulePoll(region, pollsSoFar) {
  const delay = pollsSoFar < QUICK_POLLS ? QUICK_POLL_MS : SLOW_POLL_MS;
  setTimeout(poll, delay, region, pollsSoFar);
}

for (const region of document.querySelectorAll('[data-live]')) {
  schedulePoll(region, 0);
}

// Suggestions for a field that names a person

const TYPING_PAUSE_MS = 200;

async function suggest(input, words) {
  const query = new URLSearchParams({ q: words });
  const response = await fetch(`${input.dataset.suggest}?${query}`);
  const people = response.ok ? await response.json() : [];

  // The user may have typed on meanwhile.
  if (input.value.trim() === words) {
    input.list.replaceChildren(...people.map(({ value, label }) => new Option(label, value)));
  }
}

for (const input of document.querySelectorAll('input[data-suggest]')) {
  let timer;
  input.addEventListener('input', () => {
    clearTimeout(timer);
    const words = input.value.trim();

    // A text that ends in a bracket is a suggestion that the user has picked.
    if (words.length > 1 && !words.endsWith(')')) {
      timer = setTimeout(suggest, TYPING_PAUSE_MS, input, words);
    }
  });
}

// A second click on a form's button
//
// The server makes a change once in any case. This spares it the second request, and shows the user
// that the first is under way.

const BUSY_TIMEOUT_MS = 5000;

document.addEventListener('submit', (event) => {
  const form = event.target;
  if (form.getAttribute('method') !== 'post') {
    return;
  }
  if (form.hasAttribute('aria-busy')) {
    event.preventDefault();
    return;
  }
  form.setAttribute('aria-busy', 'true');

  // The user may stop a slow request, and must then be able to send it again.
  if (form.enctype !== 'multipart/form-data') {
    setTimeout(() => form.removeAttribute('aria-busy'), BUSY_TIMEOUT_MS);
  }
});

document.addEventListener('change', (event) => {
  event.target.form?.removeAttribute('aria-busy');
});

addEventListener('pageshow', () => {
  for (const form of document.querySelectorAll('form[aria-busy]')) {
    form.removeAttribute('aria-busy');
  }
});

// When a page has loaded

const SECTION_MARGIN_PX = 60;

// A scanner's next tag must replace one that was refused.
document.querySelector('input[name=tag][aria-invalid]')?.select();

// At a phone's width the sections scroll sideways.
const currentSection = document.querySelector('.side nav [aria-current]');
if (currentSection) {
  currentSection.parentElement.scrollLeft = currentSection.offsetLeft - SECTION_MARGIN_PX;
}
