// Every page works without this. It keeps changing parts fresh, suggests people, and holds back a second click.
'use strict';

const QUICK_POLLS = 20;

/** @param {HTMLElement} region @param {number} polls */
async function refresh(region, polls) {
  if (!document.hidden) {
    try {
      const answer = await fetch(location.href);
      const fresh = new DOMParser().parseFromString(await answer.text(), 'text/html').getElementById(region.id);
      if (!fresh) return answer.status >= 500 ? poll(region, polls + 1) : location.reload();
      if (fresh.innerHTML !== region.innerHTML) {
        const focused = region.contains(document.activeElement) && document.activeElement.getAttribute('href');
        region.replaceChildren(...fresh.childNodes);
        [...region.querySelectorAll('a')].find((link) => link.getAttribute('href') === focused)?.focus();
      }
      if (!fresh.hasAttribute('data-live')) return region.removeAttribute('data-live');
    } catch (error) {
      console.warn('The desk is not answering; trying again.', error);
    }
  }
  return poll(region, polls + 1);
}

/** @param {HTMLElement} region @param {number} polls */
function poll(region, polls) {
  setTimeout(refresh, polls < QUICK_POLLS ? 600 : 2500, region, polls);
}

document.querySelectorAll('[data-live]').forEach((region) => poll(region, 0));

document.querySelectorAll('input[data-suggest]').forEach((input) => {
  let timer;
  const suggest = async (words) => {
    const answer = await fetch(`${input.dataset.suggest}?${new URLSearchParams({ q: words })}`);
    const found = answer.ok ? await answer.json() : [];
    if (input.value.trim() === words) input.list.replaceChildren(...found.map(({ value, label }) => new Option(label, value)));
  };
  input.addEventListener('input', () => {
    clearTimeout(timer);
    const words = input.value.trim();
    if (words.length > 1 && !words.endsWith(')')) timer = setTimeout(suggest, 200, words);
  });
});

// The server makes a change once in any case. This spares it the second request, and shows that the first is under way.
document.addEventListener('submit', (event) => {
  const form = event.target;
  if (form.getAttribute('method') !== 'post') return;
  if (form.hasAttribute('aria-busy')) return event.preventDefault();
  form.setAttribute('aria-busy', 'true');
  // The user may stop a slow request, and must then be able to send it again.
  if (form.enctype !== 'multipart/form-data') setTimeout(() => form.removeAttribute('aria-busy'), 5000);
});
document.addEventListener('change', (event) => event.target.form?.removeAttribute('aria-busy'));
addEventListener('pageshow', () => document.querySelectorAll('form[aria-busy]').forEach((form) => form.removeAttribute('aria-busy')));

// A scanner's next tag must replace one that was refused.
document.querySelector('input[name=tag][aria-invalid]')?.select();

// At a phone's width the sections scroll sideways.
const current = document.querySelector('.side nav [aria-current]');
if (current) current.parentElement.scrollLeft = current.offsetLeft - 60;
