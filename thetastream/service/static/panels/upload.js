// Learning from a file that is dropped on the page, or chosen.

import { post } from "../api.js";
import { attempt, byId, element, onSubmit } from "../dom.js";
import { count, whole } from "../format.js";

const MAX_BYTES = 2 ** 30;

export function acceptFiles(onLearned) {
  const picker = byId("file");
  const highlight = (isOver) => document.body.classList.toggle("dragging", isOver);
  for (const button of document.querySelectorAll(".choose-file")) {
    button.onclick = () => picker.click();
  }
  picker.onchange = () => {
    offer(picker.files[0], onLearned);
    picker.value = "";
  };
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    highlight(true);
  });
  addEventListener("dragleave", () => highlight(false));
  addEventListener("drop", (event) => {
    highlight(false);
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    offer(event.dataTransfer.files[0], onLearned);
  });
  byId("upload-close").onclick = () => byId("upload-dialog").close();
}

let offered = null;

function offer(file, onLearned) {
  const form = byId("upload");
  const { model, target } = form.elements;
  // A slow answer about an earlier file must not appear under this one's name.
  const show = (canSend, ...lines) => {
    if (offered !== file) return;
    byId("upload-choices").hidden = byId("upload-send").hidden = !canSend;
    byId("upload-status").replaceChildren(...lines.map((line) => element("p", {}, line)));
  };
  const send = (path, query) =>
    post(`${path}?${new URLSearchParams({ filename: file.name, ...query })}`, file);

  offered = file;
  byId("upload-title").textContent = file.name;
  model.value = file.name.replace(/\..*/, "").replace(/[^\w-]+/g, "-").slice(0, 128) || "model";
  byId("upload-dialog").showModal();

  attempt(form, async () => {
    show(false);
    if (file.size > MAX_BYTES) throw new Error("It is over 1 GiB. Send it with: thetastream push");
    show(false, "Reading its columns…");
    const columns = await send("columns/file").finally(() => show(false));
    if (offered !== file) return;
    target.replaceChildren(...columns.map((name) => new Option(name, name)));
    target.value = columns.includes("y") ? "y" : columns.at(-1);
    show(true);
  });
  onSubmit(form, async () => {
    const name = model.value;
    show(true, "Learning…");
    const learning = send(`models/${name}/file`, { target: target.value });
    show(false, ...describe(await learning.finally(() => show(true))));
    onLearned(name);
  });
}

function describe({ learned, rejected, skipped, reasons, left_out }) {
  return [
    `Learned ${count(learned, "row")}, rejected ${whole(rejected)}.`,
    ...(skipped ? [`Skipped ${count(skipped, "row")} that the model had already read.`] : []),
    ...reasons,
    ...Object.entries(left_out).map(([name, why]) => `Left out column “${name}”: ${why}.`),
  ];
}
