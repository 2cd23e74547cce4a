// Plays the oracle for a hidden head of width 2, and judges the reader's guess.
"use strict";

const PAR = 6; // d² + d
const LARGEST = 1000; // of an entry of a token
const PLACES = 6; // of an answer

const dot = (x, y) => x[0] * y[0] + x[1] * y[1];
const signed = (text) => String(text).replaceAll("-", "−");
const fixed = (x, places) => signed(Number(x.toFixed(places)).toFixed(places));
const vector = (x) => signed(`(${x.join(", ")})`);
const counted = (n, one, many) => `${n} ${n === 1 ? one : many}`;

function attend({ W, v }, tokens) {
  const query = W.map((row) => dot(row, tokens.at(-1)));
  const scores = tokens.map((token) => dot(token, query));
  const shares = scores.map((score) => Math.exp(score - Math.max(...scores)));
  const total = shares.reduce((sum, share) => sum + share);
  return shares.reduce((sum, share, k) => sum + (share / total) * dot(tokens[k], v), 0);
}

function randomHead() {
  const pair = () => [0, 1].map(() => Math.floor(Math.random() * 7) - 3);
  const head = { W: [pair(), pair()], v: pair() };
  return head.v.some(Boolean) ? head : randomHead(); // v = 0 would hide W for good
}

// The weight and the score of a probe. This sees only what the reader does: the answer, and their own v.
function worked({ a, b, answer }, v) {
  if (!a) return ["", ""];
  if (v.some(Number.isNaN)) return ["fill in v", ""];
  if (Math.abs(dot(a, v)) < 1e-12) return ["a·v = 0", "hidden"];
  const weight = (answer - dot(b, v)) / dot(a, v);
  const rounding = 10 ** -PLACES / Math.abs(dot(a, v));
  const margin = Math.min(weight, 1 - weight);
  if (margin < -rounding) return [fixed(weight, 4), "wrong v"];
  if (margin < 100 * rounding) return [fixed(weight, 4), "too few digits"];
  return [fixed(weight, 4), fixed(Math.log(weight / (1 - weight)), 2)];
}

function judged(head, guess, queries, guesses) {
  const same = (x, y) => x.every((entry, k) => entry === y[k]);
  const [w11, w12, w21, w22] = guess.W;
  if (!same(guess.v, head.v)) return "Not yet: v is wrong. One token at a time will give it to you.";
  if (same(guess.W, head.W.flat())) {
    const cost = `${counted(queries, "query", "queries")} and ${counted(guesses, "guess", "guesses")}`;
    const remark =
      queries > PAR ? `It can be done with ${PAR} queries.`
      : queries === PAR ? "That is d² + d, as in Theorem 4.1."
      : `Fewer than ${PAR} can do only because the entries are small whole numbers.`;
    return `You win, with ${cost}. ${remark}`;
  }
  if (same([w11, w21, w12, w22], head.W.flat())) return "Nearly: that is W transposed. a picks the row, and b the column.";
  return "Not yet: v is right, and W is not.";
}

for (const figure of document.querySelectorAll("figure.playground")) {
  const find = (selector) => figure.querySelector(selector);
  const entries = (name) => [...figure.querySelectorAll(`input[name=${name}]`)].map((x) => x.valueAsNumber);
  let head = JSON.parse(figure.dataset.head);
  let log = [];
  let guesses = 0;

  const showLog = () => {
    const table = find(".log tbody");
    table.replaceChildren();
    log.forEach((query, index) => {
      const row = table.insertRow();
      const asked = [index + 1, query.a ? vector(query.a) : "", vector(query.b), fixed(query.answer, PLACES)];
      for (const text of asked) row.insertCell().textContent = text;
      for (const text of worked(query, entries("v"))) {
        Object.assign(row.insertCell(), { textContent: text, className: "worked" });
      }
    });
    find(".log").hidden = log.length === 0;
    figure.classList.toggle("working", find("[name=work]").checked);
  };

  const begin = () => {
    find(".latest").textContent = "No queries so far.";
    showLog();
  };

  find(".ask").addEventListener("submit", (event) => {
    event.preventDefault();
    const a = event.submitter.value === "two" ? entries("a") : null;
    const b = entries("b");
    if (![...(a ?? []), ...b].every((entry) => Math.abs(entry) <= LARGEST)) {
      find(".latest").textContent = `Not asked: each entry must be a number from −${LARGEST} to ${LARGEST}.`;
      return;
    }
    const tokens = a ? [[a[0] + b[0], a[1] + b[1]], b] : [b];
    const answer = Number(attend(head, tokens).toFixed(PLACES));
    log.push({ a, b, answer });
    find(".latest").textContent = `The answer is ${fixed(answer, PLACES)}. ${counted(log.length, "query", "queries")} so far.`;
    showLog();
  });

  find(".guess").addEventListener("submit", (event) => {
    event.preventDefault();
    const guess = { W: entries("W"), v: entries("v") };
    const complete = ![...guess.W, ...guess.v].some(Number.isNaN);
    find(".outcome").textContent = complete ? judged(head, guess, log.length, ++guesses) : "Fill in all six entries first.";
  });

  find("[name=another]").addEventListener("click", () => {
    [head, log, guesses] = [randomHead(), [], 0];
    find(".guess").reset();
    find(".outcome").textContent = "A new head is hidden.";
    begin();
  });

  figure.addEventListener("input", showLog);
  find(".on-paper").hidden = true;
  find(".live").hidden = false;
  begin();
}
