// Users' names, paths and frames. They wrap, and only a very long one is cut. What is cut stays in
// the page at no width, so that a copy is whole and the switch "Whole names" can show it.

/** The most characters shown of a name, and of the end of a file's path. */
const NAME_ROOM = 96;
const FILE_ROOM = 36;

const NO_ZONE = "(no zone)";
const WHOLE_PROCESS = "whole process";

const quiet = (...parts) => html("span", { class: "text quiet" }, ...parts);
const cut = (words) => html("span", { class: "cut" }, html("span", {}, words));

/** `words` with places to wrap, after separators. */
function wrappable(words) {
  if (words.length < 16) return [words];
  return words.split(/(?<=.[/\\<]|::|\w{12}_)/).flatMap((part, at) => (at ? [html("wbr"), part] : [part]));
}

/** The parts of `words`, with the middle cut if there is no room. */
function withoutMiddle(words) {
  const letters = [...words];
  if (letters.length <= NAME_ROOM) return wrappable(words);
  const part = (start, end) => letters.slice(start, end).join("");
  const half = NAME_ROOM / 2;
  return [...wrappable(part(0, half)), cut(part(half, -half)), ...wrappable(part(-half))];
}

const nameText = (name) => html("span", { class: "text", title: name }, ...withoutMiddle(name));

/** A path spells `/` and `\` inside a name as `\/` and `\\`. */
const unescaped = (path) => path.replace(/\\([\\/])/g, "$1");

/** A zone's or scope's path as [all before its name, its name], both unescaped. */
function splitPath(path) {
  const last = path.match(/\/(?:\\.|[^\\/])*/g)?.at(-1).slice(1) ?? path;
  return [path.slice(0, path.length - last.length), last].map(unescaped);
}

/** What a filter should find a path by: as it is shown, and as the terminal spells it. */
const spellings = (path) => (path === "/" ? [NO_ZONE] : [unescaped(path), path]);

function pathText(path) {
  const [above, name] = splitPath(path);
  const start = html("span", { class: "quiet" }, ...withoutMiddle(above));
  return html("span", { class: "text path", title: path }, start, above.length > 1 ? html("wbr") : null, ...withoutMiddle(name));
}

/** Names the bytes that are a zone's own. The root's are those allocated in no zone. */
const ownerText = (path) => (path === "/" ? quiet(NO_ZONE) : pathText(path));

const fileName = (path) => path.split(/[/\\]/).at(-1);

/** A label. If it is a long path, and not words and then a path, it gives up its leading folders. */
function labelText(label) {
  const isPath = !/\s\//.test(label);
  const room = Math.max(FILE_ROOM, fileName(label).length + 1);
  const start = label.length - room + label.slice(-room).search(/[/\\]/);
  if (!isPath || label.length <= room + 1 || start < label.length - room) return nameText(label);
  return html("span", { class: "text", title: label }, cut(label.slice(0, start)), ...withoutMiddle(label.slice(start)));
}

/** A row's input, for `aside` of a table. A long one keeps its end. */
const inputAside = ({ label }) => (label?.length > FILE_ROOM ? `…${[...label].slice(-FILE_ROOM).join("")}` : label);

const functionOf = (frame) => frame.name ?? "(unknown function)";
const placeOf = (frame) => (frame.line == null ? frame.file : `${frame.file}:${frame.line}`);

const placeText = (frame) => html("span", { class: "text quiet place", title: placeOf(frame) }, ...withoutMiddle(placeOf(frame)));

/** A function, and then its file and line if they are known. */
function frameText(frame) {
  const place = frame.file == null ? [] : [" ", placeText(frame)];
  return html("span", { class: "text frame" }, nameText(functionOf(frame)), ...place);
}

/** What a search box holds, as a test of a row's texts. `null` if it is blank. */
function matcher(input) {
  const wanted = input?.value.trim().toLowerCase();
  return wanted ? (texts) => texts.some((words) => words?.toLowerCase().includes(wanted)) : null;
}
