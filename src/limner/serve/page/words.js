// The caption as a row of words. Pointing at one, tapping it or reaching it with the arrow keys
// lights the part of the photo that the model looked at, and says where that is.

const HINT = "Point at a word to see where the model looked.";
const PLACES = [
  ["top left", "top", "top right"],
  ["left", "centre", "right"],
  ["bottom left", "bottom", "bottom right"],
];

export function showWords(result, row, frame, note) {
  const canvas = frame.querySelector("canvas");
  const letters = [...result.text]; // Offsets count code points, as Python does.
  const buttons = [];
  const select = (index) => {
    const word = result.explanation[index];
    buttons.forEach((button, other) => button.setAttribute("aria-pressed", other === index));
    note.textContent = word ? describe(word) : HINT;
    light(canvas, word?.attention);
  };

  row.replaceChildren();
  let end = 0;
  for (const [index, word] of result.explanation.entries()) {
    const button = document.createElement("button");
    Object.assign(button, { type: "button", textContent: word.text, tabIndex: index ? -1 : 0 });
    button.classList.toggle("copied", word.copied);
    button.onpointerenter = button.onfocus = () => select(index);
    button.onclick = () => button.focus(); // Safari does not focus a tapped button.
    row.append(letters.slice(end, word.start).join(""), button);
    end = word.start + [...word.text].length;
    buttons.push(button);
  }
  row.append(letters.slice(end).join(""));

  row.onpointerleave = () => select(buttons.indexOf(document.activeElement));
  for (const button of buttons) button.onblur = () => select(-1);
  row.onkeydown = (event) => {
    const at = buttons.indexOf(event.target);
    const step = getComputedStyle(row).direction === "rtl" ? -1 : 1;
    const moves = { ArrowRight: at + step, ArrowLeft: at - step, Home: 0, End: buttons.length - 1 };
    const next = buttons[moves[event.key]];
    if (!next || event.altKey || event.metaKey) return;
    event.preventDefault();
    event.target.tabIndex = -1;
    next.tabIndex = 0;
    next.focus();
  };
  select(-1);
  showRegions(result.regions, frame);
}

function describe({ text, attention, copied }) {
  const weights = attention.flat();
  const peak = Math.max(...weights);
  const [rows, columns] = [attention.length, attention[0].length];
  const cell = weights.indexOf(peak);
  const third = (index, count) => Math.floor((3 * (index + 0.5)) / count);
  const place = PLACES[third(Math.floor(cell / columns), rows)][third(cell % columns, columns)];
  const looked = peak > 0 ? `looked most at the ${place}` : "no one part of the photo";
  return `“${text}”: ${looked}${copied ? "; copied from the words seen" : ""}.`;
}

// One pixel a cell: the browser smooths it as it stretches the canvas over the photo.
function light(canvas, attention) {
  const weights = attention?.flat() ?? [];
  canvas.hidden = !weights.some((weight) => weight > 0);
  if (canvas.hidden) return;
  Object.assign(canvas, { width: attention[0].length, height: attention.length });
  const shade = new ImageData(canvas.width, canvas.height);
  weights.forEach((weight, cell) => (shade.data[4 * cell + 3] = 204 * (1 - weight)));
  canvas.getContext("2d").putImageData(shade, 0, 0);
}

function showRegions(regions, frame) {
  for (const old of frame.querySelectorAll(".region")) old.remove();
  for (const { label, box } of regions) {
    const region = Object.assign(document.createElement("div"), { className: "region" });
    const [left, top, right, bottom] = box.map((share) => 100 * share);
    region.style.inset = `${top}% ${100 - right}% ${100 - bottom}% ${left}%`;
    region.append(Object.assign(document.createElement("span"), { textContent: label }));
    frame.append(region);
  }
}
