// What is wrong with the page for someone who uses a keyboard, a screen reader or a small screen.
const faults = [];
const all = (selector) => [...document.querySelectorAll(selector)];
const channels = (colour) => colour.match(/[\d.]+/g).map(Number);
const luminance = (colour) => {
  const [red, green, blue] = channels(colour).map((part) => part / 255).map((part) => (part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4));
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
};
const ground = (element) => {
  const colour = getComputedStyle(element).backgroundColor;
  return channels(colour)[3] === 0 ? ground(element.parentElement) : colour;
};

if (all('h1').length !== 1) faults.push('it does not have one h1');
if (document.title === 'broken' || all('main img').length) faults.push('text has become markup');
if (document.documentElement.scrollWidth > document.documentElement.clientWidth) faults.push('it scrolls sideways');
if (document.cookie) faults.push('a script can read a cookie');
for (const control of all('input:not([type=hidden]), select, textarea')) {
  if (!control.labels.length && !control.ariaLabel) faults.push(`${control.name} has no label`);
}
for (const control of all('a, button')) {
  if (!control.textContent.trim()) faults.push(`${control.outerHTML} has no words`);
}
for (const element of all('body *:not(svg *, option)')) {
  if (![...element.childNodes].some((node) => node.nodeType === Node.TEXT_NODE && node.data.trim())) continue;
  const ratio = luminance(getComputedStyle(element).color) / luminance(ground(element));
  if (Math.max(ratio, 1 / ratio) < 4.5) faults.push(`"${element.textContent}" has too little contrast`);
}
for (const { name } of performance.getEntriesByType('resource')) {
  if (new URL(name).origin !== location.origin) faults.push(`it loads ${name}`);
}
const reports = new ReportingObserver(() => {}, { buffered: true, types: ['csp-violation'] });
reports.observe();
for (const { body } of reports.takeRecords()) faults.push(`it breaks ${body.effectiveDirective}`);
return faults;
