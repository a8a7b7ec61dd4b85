// Trying a prediction.

import { post } from "../api.js";
import { byId, element, fill, hint, onSubmit } from "../dom.js";
import { number } from "../format.js";

export function offerPrediction({ model, inputs, levels, statistics, settings, terms }) {
  const [form, fields, answer] = [byId("predict"), byId("inputs"), byId("prediction")];
  const levelsOf = (name) => (Object.hasOwn(levels, name) ? levels[name] : null);
  fill(fields, [model, inputs, levels, settings.time], () => {
    answer.replaceChildren(hint("Uses the served θ."));
    form.querySelector(".problem").textContent = "";
    const isTime = (name) => settings.time.includes(name);
    return inputs.map((name) => element("label", {}, name, field(levelsOf(name), isTime(name))));
  });
  onSubmit(form, async () => {
    answer.replaceChildren();
    const values = [...fields.children].map((label) => label.lastChild.value);
    const rows = [Object.fromEntries(inputs.map((name, j) => [name, values[j]]))];
    const hasIntervals = terms || Object.values(statistics).every((each) => each.standard_errors);
    const ask = (interval) => post(`models/${model}/predict`, { rows, interval });
    // A model may have standard errors and still refuse an interval, as when it is pinned.
    const reply = await (hasIntervals ? ask(0.95).catch(() => ask(null)) : ask(null));
    answer.replaceChildren(...describe(reply), ...(reply.notes ?? []).map(remark));
  });
}

const remark = (note) => element("div", {}, hint(note));

function field(levels, isTime) {
  if (!levels) return element("input", { inputMode: isTime ? "text" : "decimal" });
  return element("select", {}, ...levels.map((level) => new Option(level, level)));
}

function describe({ predictions: [values], lower, upper, version }) {
  return Object.entries(values).map(([target, value]) => {
    const bounds = lower ? `95%: ${number(lower[0][target])} to ${number(upper[0][target])} · ` : "";
    const note = element("div", {}, hint(`${bounds}version ${version}`));
    return element("div", {}, `${target} = `, element("strong", {}, number(value)), note);
  });
}
