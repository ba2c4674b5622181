// Any JSON value, with the chats, code and images in it shown as what they are.

import { h } from "../dom.js";
import { isObject, pretty } from "../json.js";
import { chatView, codeView, holdsCode, isChat, shown } from "./text.js";

const textOf = (value) => shown(typeof value === "string" && value !== "" ? value : pretty(value));

/** Shows an object member by member, so that its strings read as text and not as JSON. Only an action has code. */
export function valueView(value, { isAction = false } = {}) {
  if (isChat(value)) return chatView(value);
  if (!isObject(value)) return h("pre", {}, textOf(value));
  const blockOf = (name, item) =>
    isChat(item) ? chatView(item) : isAction && holdsCode(name) && typeof item === "string" && codeView(item, { isPython: name === "code" || /\.py$/.test(textOf(value.path ?? "")) });
  const members = Object.entries(value).map(([name, item]) => ({ name, item, block: blockOf(name, item) }));
  const plain = members.filter(({ block }) => !block);
  return h("div", { class: "passage" },
    plain.length > 0 && h("dl", { class: "members" }, plain.map(({ name, item }) => [h("dt", {}, name), h("dd", {}, textOf(item))])),
    members.map(({ name, block }) => block && h("figure", {}, members.length > 1 && h("figcaption", {}, name), block)));
}

/** Returns nothing for what a browser can't show as a plain picture. */
export const imageView = (type, base64) =>
  /^image\/(png|jpeg|gif|webp)$/.test(type) && typeof base64 === "string" && h("img", { class: "frame", alt: "The step's image", src: `data:${type};base64,${base64}` });

const imageIn = (item) => (item?.type === "image" ? imageView(item.mimeType, item.data) : imageView(item?.resource?.mimeType, item?.resource?.blob));

/** Shows the result of a tool. One with images is shown item by item, in its order. */
export function resultView(result) {
  const content = Array.isArray(result?.content) ? result.content : [];
  const images = content.map(imageIn);
  if (!images.some(Boolean)) return valueView(result?.data ?? result);
  return h("div", { class: "passage" },
    content.map((item, i) => images[i] || valueView(item?.text ?? item)),
    result.structured_content && !content.some((item) => item?.type === "text") && valueView(result.structured_content));
}
