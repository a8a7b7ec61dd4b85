// What stands in for a model's page when there is none to show.

import { byId } from "../dom.js";

export function showBlank(title, advice, offerWaysIn = false) {
  byId("blank-title").textContent = title;
  byId("blank-advice").textContent = advice;
  byId("ways-in").hidden = !offerWaysIn;
  byId("blank").hidden = false;
  byId("model").hidden = true;
}
