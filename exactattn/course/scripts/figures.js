// Shows the frame of each movable figure that its sliders choose. figures/movable.py drew them all.
import { recall, remember } from "./memory.js";

for (const figure of document.querySelectorAll("figure.movable")) {
  const sliders = [...figure.querySelectorAll("input")];
  const readings = [...figure.querySelectorAll(".readings p")];
  const grips = [...figure.querySelectorAll(".grip")];
  const picture = figure.querySelector("svg");
  const groups = [...picture.querySelectorAll("[data-frames]")].map((group) => ({
    group,
    frames: new Set(group.dataset.frames.split(" ").map(Number)),
  }));

  // The frames are numbered like an odometer, with the last slider turning fastest.
  const frameAt = (at) => at.reduce((frame, place, k) => frame * (Number(sliders[k].max) + 1) + place, 0);
  const places = () => sliders.map((slider) => slider.valueAsNumber);
  const handles = (frame) => JSON.parse(readings[frame].dataset.handles);

  const show = () => {
    const frame = frameAt(places());
    for (const { group, frames } of groups) group.setAttribute("display", frames.has(frame) ? "inline" : "none");
    readings.forEach((reading, index) => (reading.hidden = index !== frame));
    for (const slider of sliders) {
      const label = slider.dataset.labels.split("|")[slider.value];
      slider.nextElementSibling.textContent = label;
      slider.setAttribute("aria-valuetext", label);
    }
    const { width, height } = picture.viewBox.baseVal;
    handles(frame).forEach(([x, y], k) => {
      Object.assign(grips[k].style, { left: `${(100 * x) / width}%`, top: `${(100 * y) / height}%` });
    });
    remember("figure", places());
  };

  // Moves the first slider to wherever this handle is nearest to the pointer.
  const drag = (event, which) => {
    const pointer = new DOMPoint(event.clientX, event.clientY).matrixTransform(picture.getScreenCTM().inverse());
    const others = places().slice(1);
    const distances = Array.from({ length: Number(sliders[0].max) + 1 }, (_, place) => {
      const [x, y] = handles(frameAt([place, ...others]))[which];
      return Math.hypot(x - pointer.x, y - pointer.y);
    });
    sliders[0].value = distances.indexOf(Math.min(...distances));
    show();
  };

  // Only a grip takes the pointer, so a finger anywhere else scrolls the page.
  grips.forEach((grip, which) => {
    grip.addEventListener("pointerdown", (event) => {
      event.preventDefault();
      grip.setPointerCapture(event.pointerId);
    });
    grip.addEventListener("pointermove", (event) => grip.hasPointerCapture(event.pointerId) && drag(event, which));
    grip.hidden = false;
  });
  const before = recall("figure");
  sliders.forEach((slider, k) => Object.assign(slider, { disabled: false, value: before?.[k] ?? slider.value }));
  figure.addEventListener("input", show);
  show();
}
