// Plays the oracle for a hidden head of width 2, and judges the reader's guess.
import { readNumber } from "./formulas.js";
import { recall, remember } from "./memory.js";
import { orTypo, Typo } from "./tokens.js";
import { shown } from "./values.js";

const PAR = 6; // d² + d
const LARGEST = 1000; // of an entry of a token
const PLACES = 6; // of an answer

const dot = (x, y) => x[0] * y[0] + x[1] * y[1];
const signed = (text) => String(text).replaceAll("-", "−");
const fixed = (x, places) => signed(Number(x.toFixed(places)).toFixed(places));
const vector = (x) => `(${x.map(shown).join(", ")})`;
const counted = (n, one, many) => `${n} ${n === 1 ? one : many}`;

function attend({ W, v }, tokens) {
  const query = W.map((row) => dot(row, tokens.at(-1)));
  const scores = tokens.map((token) => dot(token, query));
  const shares = scores.map((score) => Math.exp(score - Math.max(...scores)));
  const total = shares.reduce((sum, share) => sum + share);
  return shares.reduce((sum, share, k) => sum + (share / total) * dot(tokens[k], v), 0);
}

// It has as many zeros in v as the page's own head, since a zero changes the game.
function randomHead(own) {
  const pair = () => [0, 1].map(() => Math.floor(Math.random() * 7) - 3);
  const zeros = ({ v }) => v.filter((entry) => entry === 0).length;
  const head = { W: [pair(), pair()], v: pair() };
  return zeros(head) === zeros(own) ? head : randomHead(own);
}

// The weight and the score of a probe. This sees only what the reader does: the answer, and their own v.
function worked({ a, b, answer }, v) {
  if (!a) return ["", ""];
  if (v instanceof Typo) return ["fill in v", ""];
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
  if (same([w11, w21, w12, w22], head.W.flat())) {
    return "Nearly: that is W transposed. a picks the row, and b the column.";
  }
  return "Not yet: v is right, and W is not.";
}

for (const figure of document.querySelectorAll("figure.playground")) {
  const find = (selector) => figure.querySelector(selector);
  const fields = [...figure.querySelectorAll(".array input")];
  const entries = (name) => orTypo(() => fields.filter((x) => x.name === name).map((x) => readNumber(x.value)));
  const own = JSON.parse(figure.dataset.head);
  const fresh = (head, outcome) => ({ head, log: [], guesses: 0, latest: "No queries so far.", outcome });
  let game = recall("game") ?? fresh(own, "");

  const show = () => {
    const [table, working] = [find(".log tbody"), find("[name=work]").checked];
    table.replaceChildren();
    game.log.forEach((query, index) => {
      const row = table.insertRow();
      const asked = [index + 1, query.a ? vector(query.a) : "", vector(query.b), fixed(query.answer, PLACES)];
      for (const text of asked) row.insertCell().textContent = text;
      for (const text of worked(query, entries("v"))) {
        Object.assign(row.insertCell(), { textContent: text, className: "worked" });
      }
    });
    find(".log").hidden = game.log.length === 0;
    find(".latest").textContent = game.latest;
    find(".outcome").textContent = game.outcome;
    figure.classList.toggle("working", working);
    remember("game", { ...game, working, typed: fields.map((field) => field.value) });
  };

  const ask = (a, b) => {
    const typo = [a, b].find((x) => x instanceof Typo);
    if (typo) return `Not asked. ${typo.message}`;
    if ([...(a ?? []), ...b].some((entry) => Math.abs(entry) > LARGEST)) {
      return `Not asked. Each entry must be from −${LARGEST} to ${LARGEST}.`;
    }
    const answer = Number(attend(game.head, a ? [[a[0] + b[0], a[1] + b[1]], b] : [b]).toFixed(PLACES));
    game.log.push({ a, b, answer });
    return `The answer is ${fixed(answer, PLACES)}. ${counted(game.log.length, "query", "queries")} so far.`;
  };

  find(".ask").addEventListener("submit", (event) => {
    event.preventDefault();
    game.latest = ask(event.submitter.value === "two" ? entries("a") : null, entries("b"));
    show();
  });

  find(".guess").addEventListener("submit", (event) => {
    event.preventDefault();
    const guess = { W: entries("W"), v: entries("v") };
    const typo = Object.values(guess).find((x) => x instanceof Typo);
    game.outcome = typo
      ? `Fill in all six entries first. ${typo.message}`
      : judged(game.head, guess, game.log.length, ++game.guesses);
    show();
  });

  find("[name=another]").addEventListener("click", () => {
    game = fresh(randomHead(own), "A new head is hidden.");
    find(".guess").reset();
    show();
  });

  game.typed?.forEach((text, k) => (fields[k].value = text));
  find("[name=work]").checked = Boolean(game.working);
  figure.addEventListener("input", show);
  find(".on-paper").hidden = true;
  find(".live").hidden = false;
  show();
}
