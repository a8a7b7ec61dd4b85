// Building the page. Strings always become text nodes, so users' text is never markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export const hint = (text) => element("span", { className: "hint" }, text);
export const badge = (text, tone = "") => element("span", { className: `badge ${tone}` }, text);

export function tableParts(headings, rows) {
  const row = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));
  return [
    element("thead", {}, row("th", headings)),
    element("tbody", {}, ...rows.map((cells) => row("td", cells))),
  ];
}

const drawnFrom = new WeakMap();

/** Rebuild a node only when its facts change, so that focus, typing and selection survive. */
export function fill(node, facts, build) {
  const key = JSON.stringify(facts);
  if (drawnFrom.get(node) === key) return;
  drawnFrom.set(node, key);
  node.replaceChildren(...build());
}

/** Run a form's action with its main button off, and show any failure in the form. */
export async function attempt(form, action) {
  const [problem, button] = [form.querySelector(".problem"), form.querySelector(".primary")];
  problem.textContent = "";
  button.disabled = true;
  try {
    await action();
  } catch (error) {
    problem.textContent = error.message;
  } finally {
    button.disabled = false;
  }
}

export function onSubmit(form, action) {
  form.onsubmit = (event) => {
    event.preventDefault();
    attempt(form, action);
  };
}
