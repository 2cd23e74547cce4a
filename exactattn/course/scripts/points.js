// Points at which to test an answer: the exercise's own, and random ones that meet its hypotheses.
import { entriesOf, evaluate } from "./values.js";

const RANDOM_POINTS = 60;
const REDRAWS = 400;
// Equations among the hypotheses are met by chance, so these are few, and hold some sines and cosines.
const PLAIN = [0, 1, -1, 2, -2, 3, -3, 0.5, -0.5, 1.5, 0.6, -0.6, 0.8, -0.8, 2.75, 7, -9];

// The same numbers on every visit, so that a message can be looked at again (Park and Miller's generator).
function generator() {
  let state = 20_260_116;
  return () => (state = (state * 48_271) % 2_147_483_647) / 2_147_483_647;
}

function draw({ shape, whole }, random, isPlain) {
  const entry = () => {
    const x = isPlain ? PLAIN[Math.floor(random() * PLAIN.length)] : Math.round(random() * 500 - 250) / 100;
    return whole ? Math.round(x) : x;
  };
  return shape.length ? Array.from({ length: shape[0] }, () => Array.from({ length: shape[1] }, entry)) : entry();
}

function randomPoint(exercise, random, isPlain) {
  const symbols = new Map(Object.entries(exercise.symbols));
  const point = new Map([...symbols].map(([name, symbol]) => [name, draw(symbol, random, isPlain)]));
  for (let attempt = 0; attempt < REDRAWS; attempt += 1) {
    const broken = exercise.given.find(({ tree }) => !evaluate(tree, point));
    if (!broken) return point;
    for (const name of broken.symbols) point.set(name, draw(symbols.get(name), random, isPlain || attempt > 20));
  }
  return null;
}

export const filled = (point, answer) => new Map([...point, ["?", answer]]);

// Rounding can spoil even the right answer at an extreme point, and then that point is left out.
function isSound(exercise, point) {
  const answer = evaluate(exercise.answer, point);
  const holds = exercise.claims.every((claim) => evaluate(claim, filled(point, answer)));
  return holds && entriesOf(answer).every(Number.isFinite);
}

export function testPoints(exercise) {
  const random = generator();
  const own = exercise.points.map((point) => new Map(Object.entries(point).map(([name, x]) => [name, evaluate(x)])));
  const drawn = Array.from({ length: RANDOM_POINTS }, (_, k) => randomPoint(exercise, random, k < RANDOM_POINTS / 2));
  return [...own, ...drawn].filter((point) => point && isSound(exercise, point));
}
