// The list of models.

import { badge, byId, element, fill, hint } from "../dom.js";
import { count, whole } from "../format.js";

const TONES = { ok: "good", "held up": "bad" };

export function healthBadge({ health }) {
  return badge(health === "waiting for a worker" ? "no worker" : health, TONES[health] ?? "warn");
}

export function showModels(models, current) {
  const list = byId("models");
  const names = models.map(({ model }) => model);
  fill(list, names, () => names.map((name) => element("a", { href: `#model=${name}`, title: name })));
  models.forEach((overview, i) => {
    const { model, rows, backlog, health } = overview;
    list.children[i].ariaCurrent = model === current ? "page" : null;
    fill(list.children[i], [rows, backlog, health], () => [
      element("strong", {}, model),
      healthBadge(overview),
      hint(`${count(rows, "row")} · backlog ${whole(backlog)}`),
    ]);
  });
}
