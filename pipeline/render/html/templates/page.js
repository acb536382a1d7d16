"use strict";
// The page is complete without this: it only filters, jumps, highlights and plays.

const byId = (id) => document.getElementById(id);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const main = document.querySelector("main");
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

function filter() {
  // A page without gold, or without another system, lacks some of the controls.
  const errorsOnly = byId("errors")?.checked ?? false;
  const chosen = byId("class")?.value ?? "";
  const active = errorsOnly || chosen !== "";
  for (const link of all("[data-ends]")) {
    const { verdict, classes } = link.dataset;
    const isError = verdict !== undefined && verdict !== "right";
    link.classList.toggle("off", (errorsOnly && !isError) || (chosen !== "" && !classes.split(" ").includes(chosen)));
  }
  for (const part of all(".document, .row")) {
    part.classList.toggle("off", active && !part.querySelector("[data-ends]:not(.off)"));
  }
  if (byId("differing")?.checked) {
    for (const card of all(".document")) if (!card.querySelector(".differences")) card.classList.add("off");
  }
  for (const row of all("[data-class]")) row.classList.toggle("chosen", row.dataset.class === chosen);
  for (const option of all("#jump option").slice(1)) option.disabled = byId(option.value).matches(".off");
  main.classList.toggle("filtered", active);
  if (!byId("shown")) return;
  main.classList.toggle("worst", byId("worst").checked);
  const [links, documents] = [all(".document:not(.off) .link:not(.off)").length, all(".document:not(.off)").length];
  byId("shown").textContent = `${counted(links, "link")} in ${counted(documents, "document")}`;
}

const endsOf = (link) => link.dataset.ends.split(" ");
const mentionsOf = (key, card) => all(`[data-key~="${key}"]`, card);
const clusterOf = (mention, card) => all(`[data-cluster="${mention.dataset.cluster}"]`, card);

function highlight(target) {
  for (const element of all(".lit, .focused")) element.classList.remove("lit", "focused");
  const card = target?.closest(".document");
  if (!card) return;
  let links = [target];
  if (!target.dataset.ends) {
    const keys = (target.dataset.key ?? "").split(" ");
    links = all(".arrow:not(.off)", card).filter((link) => endsOf(link).some((key) => keys.includes(key)));
  }
  const mentions = links.flatMap(endsOf).flatMap((key) => mentionsOf(key, card));
  for (const element of [...links, ...mentions, ...(target.dataset.cluster ? clusterOf(target, card) : [])]) {
    element.classList.add("lit");
  }
  card.classList.toggle("focused", links.some((link) => link.matches(".arrow")));
}

function pin(target) {
  const card = target?.closest(".document");
  const wasPinned = target?.matches(".pinned");
  for (const element of all(".pinned")) element.classList.remove("pinned");
  if (!card || wasPinned || target.closest("svg")) return;
  const ends = target.dataset.ends ? endsOf(target).flatMap((key) => mentionsOf(key, card)) : [];
  const mentions = target.dataset.cluster ? clusterOf(target, card) : ends;
  for (const mention of mentions) {
    mention.classList.add("pinned");
    mention.closest(".row")?.classList.remove("off");
  }
  // From a link, go to its antecedent; from the table of clusters, to the first mention.
  const goal = ends.at(-1) ?? (target.closest("table") ? mentions[0] : undefined);
  goal?.scrollIntoView({ block: "nearest" });
}

function play(event) {
  const video = event.target.closest(".document")?.querySelector("video");
  const listing = event.target.closest(".figure, .transcript");
  if (!video || !listing) return;
  // A step reaches across the page, and down to the next one.
  const step = all("[data-start]", listing).findLast((row) => row.getBoundingClientRect().top <= event.clientY);
  if (!step) return;
  video.currentTime = Number(video.dataset.start ?? 0) + Number(step.dataset.start);
  video.play();
}

for (const player of all(".player")) {
  const [video, hint, excuse] = player.children;
  const explain = () => ([hint.hidden, excuse.hidden] = [true, false]);
  if (video.error) explain();
  video.addEventListener("error", explain);
  // Steps count from the start of the file. A browser's clock may start later, as in a cut from a stream.
  const noteStart = () => {
    if (video.paused) video.dataset.start = video.currentTime;
  };
  if (video.readyState >= video.HAVE_METADATA) noteStart();
  video.addEventListener("loadedmetadata", noteStart);
}

const pointedAt = (event) => event.target.closest("[data-ends], [data-key], [data-cluster]");
main.addEventListener("mouseover", (event) => highlight(pointedAt(event)));
main.addEventListener("mouseleave", () => highlight(null));
main.addEventListener("click", (event) => pin(pointedAt(event)));
main.addEventListener("click", play);
byId("jump").addEventListener("change", (event) => byId(event.target.value)?.scrollIntoView());

if (byId("errors") || byId("differing")) {
  for (const id of ["errors", "class", "worst", "differing"]) byId(id)?.addEventListener("change", filter);
  for (const row of all("[data-class]")) {
    row.addEventListener("click", () => {
      byId("class").value = row.matches(".chosen") ? "" : row.dataset.class;
      filter();
    });
  }
  // A browser restores the controls after a reload, and does so without an event.
  window.addEventListener("pageshow", filter);
}
byId("controls").hidden = false;
