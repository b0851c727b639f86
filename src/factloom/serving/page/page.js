// Questions, answers and documents are only ever put into the page as text.
"use strict";

const MODES = {
  memory: "It answers from memory, and nothing checks its answers.",
  checked: "It answers from memory, and only if it finds a passage that supports the answer.",
  search: "It searches the documents, and picks its answer out of the best passages.",
};
const byId = (id) => document.getElementById(id);

async function call(path, body) {
  const key = byId("key").value.trim();
  const response = await fetch(`v1/${path}`, {
    method: body ? "POST" : "GET",
    headers: { "Content-Type": "application/json", ...(key && { Authorization: `Bearer ${key}` }) },
    body: JSON.stringify(body),
  });
  if (response.status === 401) {
    byId("key").hidden = false;
    throw new Error("This server needs its key. Enter it above.");
  }
  const reply = await response.json();
  if (!response.ok) throw new Error(reply.error.message);
  return reply;
}

async function describe() {
  try {
    const [model] = (await call("models")).data;
    byId("about").textContent = `The model is ${model.id}. ${MODES[model.mode]}`;
  } catch (error) {
    byId("about").textContent = error.message;
  }
}

function showSource(figure, source, marks) {
  const characters = Array.from(source.text); // The server counts characters, not UTF-16 units.
  const piece = (start, end) => characters.slice(start, end).join("");
  const quote = figure.querySelector("blockquote");
  let shown = 0;
  for (const [start, end] of marks) {
    const mark = document.createElement("mark");
    mark.textContent = piece(start, end);
    quote.append(piece(shown, start), mark);
    shown = end;
  }
  quote.append(piece(shown));
  figure.querySelector("figcaption").textContent = source.doc_id;
  figure.hidden = false;
}

async function ask(question) {
  const exchange = byId("exchange").content.firstElementChild.cloneNode(true);
  const part = (selector) => exchange.querySelector(selector);
  part("h2").textContent = question;
  byId("answers").prepend(exchange);
  try {
    const reply = await call("chat/completions", { messages: [{ role: "user", content: question }] });
    const { answer, abstained, source, marks } = reply.factloom;
    part(".answer").textContent = answer;
    exchange.className = abstained ? "abstained" : "answered";
    if (source) showSource(part("figure"), source, marks);
    else if (abstained) part(".remark").textContent = "The documents may still say it. Try other words.";
    else part(".remark").textContent = "From memory, with no source.";
  } catch (error) {
    part(".answer").textContent = error.message;
    exchange.className = "failed";
    byId("question").value ||= question;
  }
}

byId("ask").addEventListener("submit", (event) => {
  event.preventDefault();
  const question = byId("question").value;
  byId("question").value = "";
  ask(question);
});
byId("key").addEventListener("change", describe);
describe();
