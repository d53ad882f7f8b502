// Joins the chats, the server and the views. The address's fragment names the chat on show.
import { listModels } from "./api.js";
import { Chat } from "./chat.js";
import { announce, download } from "./dom.js";
import { receiveReply } from "./reply.js";
import { Store } from "./store.js";
import { Composer, isComposing } from "./views/composer.js";
import { ModelPicker } from "./views/models.js";
import { notify } from "./views/notices.js";
import { Settings } from "./views/settings.js";
import { Sidebar } from "./views/sidebar.js";
import { Transcript } from "./views/transcript.js";

const UNAUTHORIZED = 401;

let chat = new Chat();
const store = new Store(adoptOtherTab);
const settings = new Settings(loadModels);
const models = new ModelPicker();
const sidebar = new Sidebar({ remove, exportAll });
const transcript = new Transcript({ edit, regenerate, choose });
const composer = new Composer({ send, stop: () => chat.pending?.stop() });

function render() {
  transcript.show(chat);
  sidebar.show(store.newestFirst(), chat);
  composer.isBusy = Boolean(chat.pending);
  document.title = chat.title ? `${chat.title} – Lamina` : "Lamina";
  history.replaceState(null, "", store.chats.has(chat.id) ? `#${chat.id}` : "#");

  const action = { label: "Export", run: exportAll }, count = store.unreadable.size;
  const full =
    "The browser's storage is full, so new messages last only as long as this tab. Delete old chats, or export.";
  const blocked = "The browser blocks storage, so chats last only as long as this tab.";
  const unreadable =
    `${count} of the saved chats cannot be read by this version. Nothing was deleted; an export has it all.`;
  notify("unsaved", store.isBlocked ? blocked : store.unsaved.size > 0 && full, action);
  notify("unreadable", count > 0 && unreadable, action);
}

function openFromAddress() {
  chat = store.chats.get(location.hash.slice(1)) ?? new Chat();
  models.follow(chat);
  render();
  transcript.toEnd();
  composer.focus();
}

function adoptOtherTab() {
  if (chat.messages.length > 0) chat = store.chats.get(chat.id) ?? new Chat();
  render();
}

async function loadModels() {
  try {
    const names = await listModels(settings.request.key), isFirst = !models.value;
    models.offer(names);
    if (isFirst) models.follow(chat.messages.length > 0 ? chat : store.newestFirst()[0]);
    notify("models", names.length === 0 && "The server has no models.");
  } catch (error) {
    notify("models", error.message, { label: "Try again", run: loadModels });
    if (error.status === UNAUTHORIZED) settings.askForKey();
  }
}

function save(changed) {
  const id = changed.id;
  store.save(changed);
  if (changed.id !== id) notify("conflict", "Another tab changed this chat too. Both versions are in the list.");
}

/** Has the model answer the chat on show. It goes on if another chat is opened meanwhile. */
async function answer() {
  const asking = chat;
  const ended = receiveReply(asking, { ...settings.request, model: models.value }, () => transcript.grow());
  const { reply } = asking.pending;
  asking.updated = Date.now();
  save(asking);
  render();
  transcript.toEnd();
  composer.focus();
  announce("");

  const error = await ended;
  if (store.chats.get(asking.id) !== asking) return; // it was deleted
  save(asking);
  render();
  if (asking === chat) announce(error?.message ?? reply.content);
  if (error?.status === UNAUTHORIZED) settings.askForKey();
}

function send(content) {
  chat.add({ role: "user", content });
  answer();
}

function edit(message, content) {
  if (chat.pending) return;
  chat.rewindTo(message);
  send(content);
}

function regenerate(reply) {
  chat.rewindTo(reply);
  answer();
}

function choose(message) {
  chat.choose(message);
  save(chat);
  render();
  transcript.focusVersionsOf(message);
}

function remove(id) {
  const unwanted = store.chats.get(id);
  if (!confirm(`Delete “${unwanted.title}”?`)) return;
  unwanted.pending?.stop();
  store.remove(unwanted);
  if (unwanted === chat) chat = new Chat();
  render();
  composer.focus();
}

function exportAll() {
  download("lamina-chats.json", "application/json", store.export());
}

addEventListener("hashchange", openFromAddress);
addEventListener("keydown", (event) => {
  if (event.key !== "Escape" || isComposing(event) || event.target.closest("dialog, .editor")) return;
  if (!sidebar.close()) chat.pending?.stop();
});
// The last event that a closing tab can count on.
document.addEventListener("visibilitychange", () => store.newestFirst().filter((one) => one.pending).forEach(save));
addEventListener("beforeunload", (event) => store.unsaved.size > 0 && event.preventDefault());

openFromAddress();
loadModels();
