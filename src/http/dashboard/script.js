// Sends forms to the API, keeps pages current, and reads values off charts. It sets only text, never markup.

const toast = document.querySelector("#toast");
const SILENT = "The service does not answer.";

const on = (event, selector, handle) =>
  document.addEventListener(event, (happened) => {
    const element = happened.target.closest?.(selector);
    if (element) handle(element, happened);
  });

// Forms

function valueOf(input) {
  const one = (text) => {
    try {
      return "json" in input.dataset ? JSON.parse(text) : text;
    } catch {
      return text; // The API says what is wrong with it.
    }
  };
  if ("list" in input.dataset) return input.value.split(",").map((text) => one(text.trim()));
  return one(input.tagName === "SELECT" ? input.value : input.value.trim());
}

// Fills each {name} of an address, and takes that field out of the rest.
function fill(address, fields) {
  return address.replace(/{(\w+)}/g, (_, name) => {
    const value = fields[name];
    delete fields[name];
    return encodeURIComponent(value);
  });
}

// One file goes alone, as curl would send it, so that its name does not become the name of a series.
function bodyOf(files) {
  if (files.length === 1) return files[0];
  const form = new FormData();
  for (const file of files) form.append("file", file);
  return form;
}

// Unlike fetch, XMLHttpRequest tells how much of an upload has gone.
function send(method, address, body, bar) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open(method, address);
    request.responseType = "json";
    if (bar) {
      request.upload.onprogress = ({ loaded, total }) => (bar.value = loaded / (total || 1));
      request.upload.onload = () => bar.removeAttribute("value");
    }
    request.onerror = () => reject(new Error(SILENT));
    request.onload = () =>
      request.status < 300
        ? resolve(request.response)
        : reject(new Error(request.response?.detail ?? `The service answered ${request.status}.`));
    request.send(body);
  });
}

on("submit", "form[data-call]", async (form, event) => {
  event.preventDefault();
  const { call, next, confirm: question } = form.dataset;
  if (form.ariaBusy || (question && !confirm(question))) return;
  const inputs = [...form.querySelectorAll("[name]")].filter((input) => input.value.trim());
  const fields = Object.fromEntries(inputs.map((input) => [input.name, valueOf(input)]));
  const [method, path] = fill(call, fields).split(" ");
  const files = form.querySelector("[type=file]")?.files;
  const [problem, bar] = [form.querySelector(".problem") ?? toast, form.querySelector("progress")];
  problem.textContent = "";
  form.ariaBusy = "true";
  if (bar) bar.hidden = false;
  try {
    const reply = await (files
      ? send(method, `${path}?${new URLSearchParams(fields)}`, bodyOf(files), bar)
      : send(method, path, form.querySelector(".fields") && JSON.stringify(fields)));
    if (next) location.assign(fill(next, reply));
    else location.reload();
  } catch ({ message }) {
    problem.textContent = message[0].toUpperCase() + message.slice(1);
  } finally {
    form.ariaBusy = null;
    if (bar) bar.hidden = true;
  }
});

on("click", "#toast", () => (toast.textContent = ""));

// Choosing with the pointer shows at once. The arrow keys pass through other choices, so they wait for the button.
let pointing = false;
document.addEventListener("pointerdown", () => (pointing = true));
document.addEventListener("keydown", () => (pointing = false));
on("change", ".pickers", (form) => pointing && form.submit());

// Files

on("change", "[type=file]", (input) => {
  const { files, form } = input;
  if (!files.length) return;
  input.nextElementSibling.textContent = files.length === 1 ? files[0].name : `${files.length} files`;
  const name = form.querySelector("[name=name]");
  if (name && name.value === name.defaultValue) {
    const stem = files[0].name.split(".")[0].replace(/[^\w-]+/g, "-");
    name.value = name.defaultValue = stem.replace(/^[_-]+|-+$/g, "").slice(0, 100) || "trace";
  }
  form.querySelector("button").focus();
});

// Files may be dropped anywhere on a page that takes them.
const drop = document.querySelector(".drop");
if (drop) {
  document.addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    drop.classList.add("over");
  });
  document.addEventListener("dragleave", () => drop.classList.remove("over"));
  document.addEventListener("drop", (event) => {
    drop.classList.remove("over");
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    drop.closest("details")?.setAttribute("open", "");
    const input = drop.querySelector("input");
    input.files = event.dataTransfer.files;
    input.dispatchEvent(new Event("change", { bubbles: true }));
  });
}

// Live pages

const parts = (page) => [...page.querySelectorAll(".live")];
const stops = (part) => [...part.querySelectorAll("a, button, summary, [tabindex]")];
const identity = (stop) => stop.href ?? stop.form?.dataset.call ?? stop.ariaLabel ?? stop.textContent;
let served = parts(document).map((part) => part.innerHTML);

// Puts a part's new content in place, keeping the focus, what is unfolded, and how far tables are scrolled.
function replace(part, fresh) {
  const focused = part.contains(document.activeElement) && identity(document.activeElement);
  const kept = [["details", "open"], [".scroll", "scrollLeft"]].map(([selector, property]) => {
    const states = [...part.querySelectorAll(selector)].map((element) => element[property]);
    return () => part.querySelectorAll(selector).forEach((element, index) => (element[property] = states[index]));
  });
  part.replaceChildren(...fresh.childNodes);
  kept.forEach((restore) => restore());
  stops(part).find((stop) => identity(stop) === focused)?.focus({ preventScroll: true });
}

async function refresh() {
  const page = new DOMParser().parseFromString(await (await fetch(location.href)).text(), "text/html");
  const fresh = parts(page);
  if (!fresh.length) throw new Error(page.querySelector(".empty p")?.textContent);
  const product = page.querySelector("[data-follow]");
  if (product) return location.replace(product.getAttribute("href"));
  const before = served;
  served = fresh.map((part) => part.innerHTML);
  if (served.length !== before.length) return location.reload();
  parts(document).forEach((part, index) => served[index] !== before[index] && replace(part, fresh[index]));
  return page.querySelector("main").dataset.refresh;
}

async function follow(seconds) {
  let failed = false;
  while (seconds) {
    await new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
    if (document.hidden) await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
    try {
      seconds = await refresh();
      if (failed) toast.textContent = "";
      failed = false;
    } catch (error) {
      toast.textContent = `This page is out of date. ${(error instanceof TypeError ? "" : error.message) || SILENT}`;
      failed = true;
    }
  }
}

follow(document.querySelector("main").dataset.refresh);

// Charts

const readingsOf = (plot) => (plot.readings ??= JSON.parse(plot.dataset.readings));

// Where the plotted area begins within a chart, and its width, in pixels.
function areaOf(plot) {
  const drawing = [...plot.querySelectorAll("[aria-hidden] > svg")].find((svg) => svg.clientWidth);
  const [left, right] = plot.dataset.inset.split(" ").map((inset) => (inset * plot.clientWidth) / drawing.viewBox.baseVal.width);
  return [left, plot.clientWidth - left - right];
}

function read(plot, index) {
  const [across, label, values] = readingsOf(plot)[index];
  const [left, width] = areaOf(plot);
  const element = (tag, ...children) => {
    const made = document.createElement(tag);
    made.append(...children);
    return made;
  };
  const legend = plot.nextElementSibling.children;
  const rows = values.map(([mark, value]) => element("p", ...legend[mark].cloneNode(true).childNodes, element("b", value)));
  plot.querySelector(".reading").replaceChildren(element("strong", label), ...rows);
  plot.style.setProperty("--at", `${(100 * (left + across * width)) / plot.clientWidth}%`);
  plot.dataset.side = across > 0.5 ? "left" : "right";
  plot.index = index;
}

on("pointermove", ".plot", (plot, { clientX }) => {
  const [left, width] = areaOf(plot);
  const across = (clientX - plot.getBoundingClientRect().left - left) / width;
  const distances = readingsOf(plot).map(([place]) => Math.abs(place - across));
  read(plot, distances.indexOf(Math.min(...distances)));
});

on("keydown", ".plot", (plot, event) => {
  const last = readingsOf(plot).length - 1;
  const [here, stride] = [plot.index ?? last + 1, event.shiftKey ? 10 : 1];
  const wanted = { ArrowLeft: here - stride, ArrowRight: here + stride, Home: 0, End: last }[event.key];
  if (wanted === undefined || event.altKey) return;
  event.preventDefault();
  read(plot, Math.max(0, Math.min(last, wanted)));
});
