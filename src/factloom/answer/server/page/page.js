// Questions, answers and documents are only ever put into the page as text.
"use strict";

const MODES = {
  memory: "It answers from memory, and nothing checks its answers.",
  checked: "It answers only if it finds a passage that supports the answer.",
  search: "It searches the documents, and picks its answer out of the best passages.",
};
const TROUBLE = {
  stopped: "The server cannot be reached. It may have stopped, or you may be offline.",
  hung: "The server has not answered in a minute. It may be stuck, or very busy.",
  noKey: "This server needs a key. Whoever runs it can give you one.",
  wrongKey: "That key is wrong. Check it, and enter it again.",
  reloaded: "The page was reloaded before the answer came.",
};
const SLOW_MS = 10_000;
const PATIENCE_MS = 60_000;
const LISTED = 50;
const MOST_KEPT = 200;

const byId = (id) => document.getElementById(id);
const make = (tag, fields) => Object.assign(document.createElement(tag), fields);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

// Answers quote the documents, so they and the key last only as long as the tab.
function recall(name) {
  try {
    return JSON.parse(sessionStorage.getItem(location.pathname + name));
  } catch {
    return null;
  }
}

function keep(name, value) {
  try {
    sessionStorage.setItem(location.pathname + name, JSON.stringify(value));
  } catch {} // Storage may be full or forbidden, and the page works without it.
}

let key = recall("key") ?? "";
let exchanges = recall("exchanges") ?? []; // The oldest first.
let documents = null; // Until the server has listed them.
let opening = 0;

// The server

async function call(path, body) {
  if (/[^ -~]/.test(key)) throw locked(); // No key has such characters, and no header takes them.
  const giveUp = new AbortController();
  const timer = setTimeout(() => giveUp.abort(), PATIENCE_MS);
  let response, reply;
  try {
    response = await fetch(`v1/${path}`, {
      method: body ? "POST" : "GET",
      headers: { "Content-Type": "application/json", ...(key && { Authorization: `Bearer ${key}` }) },
      body: JSON.stringify(body),
      cache: "no-store",
      signal: giveUp.signal,
    });
    reply = await response.json();
  } catch {
    // A proxy tells of a stopped or hung server with a page of its own.
    throw new Error(giveUp.signal.aborted || response?.status === 504 ? TROUBLE.hung : TROUBLE.stopped);
  } finally {
    clearTimeout(timer);
  }
  if (response.status === 401) throw locked();
  if (!response.ok) throw new Error(reply.error?.message ?? TROUBLE.stopped);
  return reply;
}

function locked() {
  const message = key ? TROUBLE.wrongKey : TROUBLE.noKey;
  byId("trouble").textContent = message;
  byId("unlock").hidden = false;
  byId("key").select();
  byId("key").focus();
  return new Error(message);
}

// What it knows

async function describe() {
  try {
    const [model] = (await call("models")).data;
    byId("about").textContent = `The model is ${model.id}. ${MODES[model.mode]}`;
    byId("trouble").textContent = "";
    if (byId("unlock").contains(document.activeElement)) byId("question").focus();
    byId("unlock").hidden = true;
    documents = (await call("documents")).data;
  } catch (error) {
    byId("about").textContent = "";
    byId("trouble").textContent = error.message;
    return;
  }
  byId("count").textContent = counted(documents.length, "document");
  byId("knows").hidden = !documents.length;
  byId("knows").open = !exchanges.length;
  byId("filter").hidden = documents.length <= 10;
  listDocuments(LISTED);
  call("questions").then(({ data }) => suggest(data), () => {}); // The page can do without them.
}

function listDocuments(most) {
  const words = byId("filter").value.toLowerCase().split(/\s+/);
  const found = documents.filter(({ id, title }) =>
    words.every((word) => `${title ?? ""} ${id}`.toLowerCase().includes(word)));
  byId("documents").replaceChildren(...found.slice(0, most).map(({ id, title }) => {
    const item = make("li");
    item.append(make("button", { className: "link", dir: "auto", textContent: title || id, onclick: () => read(id) }));
    if (title && title !== id) item.append(make("span", { className: "note", textContent: id }));
    return item;
  }));
  const isCut = found.length > most;
  byId("more").hidden = !isCut;
  if (isCut) byId("unlisted").textContent = `These are the first ${most} of ${counted(found.length, "document")}.`;
  else byId("unlisted").textContent = found.length ? "" : "No document has that name.";
}

function suggest(questions) {
  byId("suggestions").replaceChildren(...questions.map((question) => {
    const item = make("li");
    item.append(make("button", { dir: "auto", textContent: question, onclick: () => ask(question) }));
    return item;
  }));
  byId("try").hidden = !questions.length;
}

// A document

// The server counts characters, and JavaScript counts UTF-16 units.
const unitsBefore = (text, characters) => Array.from(text).slice(0, characters).join("").length;

function showMarked(element, text, spans) {
  let shown = 0;
  element.replaceChildren();
  for (const [start, end] of spans) {
    element.append(text.slice(shown, start), make("mark", { textContent: text.slice(start, end) }));
    shown = end;
  }
  element.append(text.slice(shown));
}

async function read(id, passage, start) {
  const turn = ++opening;
  const [title, note, body] = ["title", "note", "text"].map((part) => byId(`reader-${part}`));
  [title.textContent, note.textContent, body.textContent] = [id, "Opening…", ""];
  byId("reader").showModal();
  const found = await call(`document?${new URLSearchParams({ id })}`).catch((error) => error);
  if (turn !== opening) return;
  if (found instanceof Error) {
    note.textContent = found.message;
    return;
  }
  const { text } = found;
  let place = passage ? text.indexOf(passage, unitsBefore(text, start)) : -1;
  if (passage && place < 0) place = text.indexOf(passage);
  title.textContent = found.title || id;
  if (passage && place < 0) note.textContent = "The document has changed, and no longer has that passage.";
  else note.textContent = title.textContent === id ? "" : id;
  showMarked(body, text, place < 0 ? [] : [[place, place + passage.length]]);
  const mark = body.querySelector("mark");
  mark?.scrollIntoView({ block: mark.offsetHeight < body.clientHeight ? "center" : "start" });
}

// Questions and answers

function add(exchange) {
  const article = byId("exchange").content.firstElementChild.cloneNode(true);
  article.querySelector("h2").textContent = exchange.question;
  article.querySelector(".again").onclick = () => {
    byId("question").focus();
    answer(exchange, article);
  };
  byId("answers").prepend(article);
  byId("kept").hidden = false;
  return article;
}

function show({ question, reply, failure = TROUBLE.reloaded }, article) {
  const part = (selector) => article.querySelector(selector);
  part(".answer").textContent = reply ? reply.answer : failure;
  part(".remark").textContent = reply ? remarkOn(reply, question) : "";
  part(".again").hidden = Boolean(reply);
  article.className = !reply ? "failed" : reply.abstained ? "abstained" : "answered";
  for (const each of reply ? reply.parts ?? [reply] : []) {
    const passage = each.source ?? each.nearest;
    if (passage) article.append(figureOf(passage, each));
  }
}

function figureOf(passage, { marks, start, source }) {
  const figure = byId("passage").content.firstElementChild.cloneNode(true);
  figure.classList.toggle("nearest", !source);
  const spans = marks.map((span) => span.map((each) => unitsBefore(passage.text, each)));
  showMarked(figure.querySelector("blockquote"), passage.text, spans);
  figure.querySelector(".open").textContent = [passage.doc_id, passage.place].filter(Boolean).join(", ");
  figure.querySelector(".open").onclick = () => read(passage.doc_id, passage.text, start);
  return figure;
}

function remarkOn({ question, abstained, source, nearest }, typed) {
  const taken = question && question !== typed ? `Taken as: ${question} ` : "";
  if (source) return taken;
  if (nearest) return `${taken}This passage comes nearest. It may not hold the answer.`;
  if (abstained) return `${taken}The documents may still say it. Try other words.`;
  return documents?.length ? "" : "From memory, with no source.";
}

// The server reads a question such as "and who designed it?" by the one before.
function messagesFor(exchange) {
  const last = exchanges[exchanges.indexOf(exchange) - 1]?.reply;
  const turns = [...(last?.question ? [last.question, last.answer] : []), exchange.question];
  return turns.map((content, place) => ({ role: place % 2 ? "assistant" : "user", content }));
}

async function answer(exchange, article) {
  const part = (selector) => article.querySelector(selector);
  article.removeAttribute("class");
  article.ariaBusy = "true";
  part(".answer").textContent = "…";
  part(".again").hidden = true;
  const slow = setTimeout(() => (part(".remark").textContent = "Still waiting for the server."), SLOW_MS);
  try {
    exchange.reply = (await call("chat/completions", { messages: messagesFor(exchange) })).factloom;
    if (!documents || byId("trouble").textContent) describe();
  } catch (error) {
    exchange.failure = error.message;
  }
  clearTimeout(slow);
  show(exchange, article);
  article.ariaBusy = null;
  keepExchanges();
}

function ask(question) {
  const exchange = { question };
  exchanges.push(exchange);
  keepExchanges();
  if (byId("knows").contains(document.activeElement)) byId("knows").firstElementChild.focus();
  byId("knows").open = false;
  const article = add(exchange);
  answer(exchange, article);
  article.scrollIntoView({ block: "nearest" });
}

const keepExchanges = () => keep("exchanges", exchanges.slice(-MOST_KEPT));

byId("ask").onsubmit = (event) => {
  event.preventDefault();
  const question = byId("question").value.trim();
  byId("question").value = "";
  if (question) ask(question);
};
byId("unlock").onsubmit = (event) => {
  event.preventDefault();
  key = byId("key").value.trim();
  keep("key", key);
  describe();
};
byId("clear").onclick = () => {
  exchanges = [];
  keepExchanges();
  byId("answers").replaceChildren();
  byId("kept").hidden = true;
  byId("question").focus();
};
byId("filter").oninput = () => listDocuments(LISTED);
byId("more").onclick = () => {
  const shown = byId("documents").children.length;
  listDocuments(shown + 4 * LISTED);
  byId("documents").children[shown].firstChild.focus();
};
byId("close").onclick = () => byId("reader").close();

for (const exchange of exchanges) show(exchange, add(exchange));
describe();
