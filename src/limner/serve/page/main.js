// The page: photos come in, cards are kept in step with the language, the results go out.

import { listModels, useKey } from "./api.js";
import { Card } from "./card.js";
import { datasetZip } from "./dataset.js";

// What lies beside photos in a folder. Anything else is sent, and named if it is not a photo.
const NOT_PHOTOS = /^\.|^__MACOSX$|\.(xmp|aae|pp3|dop|txt|md|jsonl?|csv|db|ini|mov|mp4)$/i;
const byId = (id) => document.getElementById(id);
const counted = (count) => `${count} photo${count === 1 ? "" : "s"}`;
const cards = [];

async function connect() {
  try {
    const models = await listModels();
    const options = models.map(({ name, lang }) => {
      const label = name === lang ? languageName(lang) : `${languageName(lang)} (${name})`;
      return Object.assign(new Option(label, name), { lang });
    });
    byId("model").replaceChildren(...options);
    if (!byId("unlock").hidden) byId("choose").focus();
    byId("unlock").hidden = true;
    byId("problem").textContent = "";
    cards.forEach(caption);
  } catch (error) {
    if (error.status !== 401) byId("problem").textContent = error.message;
    else if (!byId("unlock").hidden) byId("problem").textContent = "That is not the server's key.";
    else {
      byId("unlock").hidden = false;
      byId("key").focus();
    }
  }
}

function languageName(code) {
  try {
    return new Intl.DisplayNames([code], { type: "language" }).of(code);
  } catch {
    return code; // A model may be trained under any code.
  }
}

function caption(card) {
  if (byId("model").value) card.caption(byId("model").value);
}

function add(files) {
  const added = [...files].map((file) => new Card(file));
  // The newest go on top, where they are seen.
  cards.unshift(...added);
  byId("cards").prepend(...added.map((card) => card.element));
  for (const card of added) {
    card.addEventListener("change", report);
    card.addEventListener("remove", () => {
      const at = cards.indexOf(card);
      cards.splice(at, 1);
      card.element.remove();
      (cards[at] ?? cards[at - 1] ?? byId("choose")).focus();
      report();
    });
    caption(card);
  }
  report();
}

function report() {
  const count = (state) => cards.filter((card) => card.state === state).length;
  const failed = count("failed") ? `, ${count("failed")} failed` : "";
  const status = count("waiting")
    ? `Captioning: ${cards.length - count("waiting")} of ${counted(cards.length)} done`
    : `${counted(count("result"))} captioned${failed}`;
  byId("status").setAttribute("aria-busy", count("waiting") > 0); // Screen readers wait for the end.
  byId("status").textContent = cards.length ? status : "";
  byId("saving").hidden = !count("result");
}

async function filesIn(entry) {
  if (entry.isFile) return [await new Promise((found, failed) => entry.file(found, failed))];
  const reader = entry.createReader();
  const children = [];
  for (;;) {
    const some = await new Promise((found, failed) => reader.readEntries(found, failed));
    if (!some.length) break;
    children.push(...some.filter(({ name }) => !NOT_PHOTOS.test(name)));
  }
  children.sort((a, b) => a.name.localeCompare(b.name, undefined, { numeric: true }));
  return (await Promise.all(children.map(filesIn))).flat();
}

async function drop({ items }) {
  const found = [...items].filter((item) => item.kind === "file").map((item) => {
    const entry = item.webkitGetAsEntry();
    return entry?.isDirectory ? filesIn(entry) : [item.getAsFile()];
  });
  const files = (await Promise.all(found)).flat();
  if (!files.length) throw new Error("there is no photo file in it.");
  add(files);
}

async function download() {
  const only = byId("only-corrected").checked;
  if (!only && cards.some((card) => card.state === "waiting")) {
    throw new Error("some photos are still being captioned.");
  }
  const chosen = cards.filter((card) => card.text && (card.corrected || !only));
  if (!chosen.length) throw new Error(only ? "no caption is corrected yet." : "there is no caption.");
  const drafts = chosen.map(({ result }) => [result, result.draft]);
  const { lang } = chosen[0].result;
  const zip = await datasetZip(chosen.map(({ file, text, corrected }) => ({ file, text, lang, corrected })));
  const link = document.createElement("a");
  Object.assign(link, { href: URL.createObjectURL(zip), download: `captions-${lang}.zip` }).click();
  for (const [result, draft] of drafts) result.saved = draft;
  byId("status").textContent = `Downloaded ${counted(chosen.length)} with captions`;
}

function attempt(promise, what) {
  byId("problem").textContent = "";
  promise.catch((error) => (byId("problem").textContent = `${what}: ${error.message}`));
}

byId("choose").onclick = () => byId("files").click();
byId("files").onchange = ({ target }) => {
  add(target.files);
  target.value = "";
};
byId("model").onchange = () => cards.forEach(caption);
byId("download").onclick = () => attempt(download(), "Nothing was downloaded");
byId("unlock").onsubmit = (event) => {
  event.preventDefault();
  useKey(byId("key").value);
  connect();
};
addEventListener("paste", (event) => {
  const { files, types } = event.clipboardData;
  // Word processors put a picture of copied text on the clipboard beside the text.
  if (!files.length || (event.target.matches?.("textarea, input") && types.includes("text/plain"))) return;
  event.preventDefault();
  add(files);
});
for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files") && event.target.matches?.("textarea")) return;
    event.preventDefault();
    document.body.classList.toggle("dragging", type === "dragover");
    if (type === "drop") attempt(drop(event.dataTransfer), "Nothing was added from that drop");
  });
}
addEventListener("beforeunload", (event) => {
  if (cards.some((card) => card.hasUnsaved)) event.preventDefault();
});
connect();
