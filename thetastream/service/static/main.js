// Which model is shown, and the list of them all.

import { get, pause } from "./api.js";
import { byId } from "./dom.js";
import { ModelPage } from "./page.js";
import { showBlank } from "./panels/blank.js";
import { showModels } from "./panels/models.js";
import { acceptFiles } from "./panels/upload.js";
import { takeTokenFromAddress } from "./token.js";

const POLL_SECONDS = 1.5;

let models = [];
let page = null;

function show() {
  const asked = new URLSearchParams(location.hash.slice(1)).get("model");
  const name = asked ?? page?.name ?? models[0]?.model;
  const overview = models.find((each) => each.model === name);
  showModels(models, name);
  if (page?.name !== overview?.model || page?.wasMadeAgain(overview)) {
    page?.close();
    page = overview ? new ModelPage(name) : null;
  }
  document.title = page ? `${name} · thetastream` : "thetastream";
  if (page) page.showOverview(overview);
  else if (models.length) showBlank(`There is no model “${name}”`, "Choose one from the list.");
  else showBlank("No models yet", "Drop a CSV, Excel, JSON or Parquet file on this page.", true);
}

async function refresh() {
  try {
    models = await get("models");
    byId("offline").hidden = true;
    show();
  } catch (error) {
    byId("offline").textContent = `${error.message} (this page keeps trying)`;
    byId("offline").hidden = false;
    if (!page) showBlank("Not connected", "The models will appear once the server can read them.");
  }
}

addEventListener("hashchange", () => {
  takeTokenFromAddress();
  refresh();
});
takeTokenFromAddress();
acceptFiles((model) => (location.hash = new URLSearchParams({ model })));
for (;;) {
  await refresh();
  await pause(POLL_SECONDS);
}
