// One photo with its captions. Text from a file, a model or the user is only ever set as text.

import { explain } from "./api.js";
import { showWords } from "./words.js";

const percent = (share) => `${Math.round(100 * share)}%`;
let made = 0;

// Fires "change" when its caption arrives or fails, and "remove".
export class Card extends EventTarget {
  // By model: the server's answer, with `draft` (the text in the box) and `typed` (the last text
  // that the user typed). A change of language loses no correction.
  #results = new Map();
  #request = new AbortController();
  #model;
  state = "waiting";

  constructor(file) {
    super();
    this.file = file;
    this.element = document.getElementById("card").content.firstElementChild.cloneNode(true);
    const title = this.#part("h2");
    title.textContent = file.name;
    title.id = `photo-${++made}`;
    this.element.setAttribute("aria-labelledby", title.id);
    for (const control of this.element.querySelectorAll("button, textarea")) {
      control.setAttribute("aria-describedby", title.id);
    }
    this.#part("textarea").oninput = ({ target }) => {
      this.result.typed = target.value;
      this.#edit(target.value);
    };
    this.#part(".copy").onclick = () => this.#copy();
    this.#part(".retry").onclick = () => {
      this.focus();
      this.caption(this.#model);
    };
    this.#part(".remove").onclick = () => {
      if (this.hasCorrections && !confirm(`Remove ${file.name} and your correction?`)) return;
      this.#request.abort();
      this.dispatchEvent(new Event("remove"));
    };
  }

  get result() {
    return this.#results.get(this.#model);
  }

  get text() {
    return this.result?.draft.replace(/\s+/g, " ").trim() ?? "";
  }

  get corrected() {
    return Boolean(this.result) && this.text !== this.result.text;
  }

  get hasCorrections() {
    return [...this.#results.values()].some(({ draft, text }) => draft !== text);
  }

  get hasUnsaved() {
    return [...this.#results.values()].some(({ draft, saved }) => draft !== saved);
  }

  focus() {
    this.#part(".remove").focus();
  }

  async caption(model) {
    this.#request.abort();
    const { signal } = (this.#request = new AbortController());
    this.#model = model;
    try {
      if (!this.result) {
        this.#enter("waiting");
        const { preview, ...result } = await explain(this.file, model, signal);
        if (signal.aborted) return;
        this.#results.set(model, { ...result, draft: result.text, saved: result.text });
        this.#part("img").src = preview;
      }
      this.#show(this.result);
      this.#enter("result");
    } catch (error) {
      if (signal.aborted) return;
      this.#part(".problem").textContent = error.message.replace(/^photo: /, "No caption: ");
      this.#part(".retry").hidden = [413, 415].includes(error.status);
      this.#enter("failed");
    }
  }

  #part(selector) {
    return this.element.querySelector(selector);
  }

  #enter(state) {
    this.state = state;
    for (const name of ["waiting", "failed", "result"]) this.#part(`.${name}`).hidden = name !== state;
    this.dispatchEvent(new Event("change"));
  }

  #show(result) {
    for (const part of [".words", "textarea", ".seen span", "img"]) this.#part(part).lang = result.lang;
    this.#part(".frame").hidden = false;
    this.#part("meter").value = result.confidence;
    this.#part(".confidence span").textContent = percent(result.confidence);
    this.#part(".seen").hidden = !result.words.length;
    this.#part(".seen span").textContent = result.words.join(", ");
    this.#part("textarea").value = result.draft;
    showWords(result, this.#part(".words"), this.#part(".frame"), this.#part(".looked"));
    this.#edit(result.draft);
  }

  #edit(text) {
    const { result } = this;
    result.draft = text;
    this.#part("img").alt = this.text || result.text;
    this.#part(".copy").textContent = "Copy";
    this.#part(".state").textContent =
      !this.text ? "Empty: left out of the download" : this.corrected ? "Corrected" : "";
    const choices = [result, ...result.alternatives].map((c) => [c.text, percent(c.confidence)]);
    if (result.typed?.trim()) choices.push([result.typed, "yours"]);
    const others = choices.filter(([choice]) => choice !== text);
    this.#part(".others").hidden = !others.length;
    this.#part(".others ul").replaceChildren(...others.map((other) => this.#choice(...other)));
  }

  #choice(text, remark) {
    const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
    const button = make("button", { type: "button" });
    button.append(
      make("span", { textContent: text, lang: this.result.lang, dir: "auto" }),
      make("small", { textContent: remark }),
    );
    button.onclick = () => {
      this.#part("textarea").value = text;
      this.#part("textarea").focus();
      this.#edit(text);
    };
    const item = make("li");
    item.append(button);
    return item;
  }

  async #copy() {
    try {
      await navigator.clipboard.writeText(this.text);
    } catch {
      // Plain HTTP beyond localhost has no clipboard API.
      this.#part("textarea").select();
      if (!document.execCommand("copy")) return;
    }
    this.#part(".copy").textContent = "Copied";
  }
}
