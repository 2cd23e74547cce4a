// Shows the frame of each movable figure that its sliders choose. figures/movable.py drew them all.
"use strict";

for (const figure of document.querySelectorAll("figure.movable")) {
  const sliders = [...figure.querySelectorAll("input")];
  const readings = [...figure.querySelectorAll(".readings p")];
  const picture = figure.querySelector("svg");
  const groups = [...picture.querySelectorAll("[data-frames]")].map((group) => ({
    group,
    frames: new Set(group.dataset.frames.split(" ").map(Number)),
  }));

  // The frames are numbered like an odometer, with the last slider turning fastest.
  const frameAt = (places) => places.reduce((frame, place, k) => frame * (Number(sliders[k].max) + 1) + place, 0);
  const places = () => sliders.map((slider) => slider.valueAsNumber);

  const show = () => {
    const frame = frameAt(places());
    for (const { group, frames } of groups) group.setAttribute("display", frames.has(frame) ? "inline" : "none");
    readings.forEach((reading, index) => (reading.hidden = index !== frame));
    for (const slider of sliders) {
      const label = slider.dataset.labels.split("|")[slider.value];
      slider.nextElementSibling.textContent = label;
      slider.setAttribute("aria-valuetext", label);
    }
  };

  // Moves the first slider to wherever its handle is nearest to the pointer.
  const drag = (event) => {
    if (event.buttons !== 1) return;
    const pointer = new DOMPoint(event.clientX, event.clientY).matrixTransform(picture.getScreenCTM().inverse());
    const others = places().slice(1);
    const distances = Array.from({ length: Number(sliders[0].max) + 1 }, (_, place) => {
      const [x, y] = readings[frameAt([place, ...others])].dataset.handle.split(" ");
      return Math.hypot(x - pointer.x, y - pointer.y);
    });
    sliders[0].value = distances.indexOf(Math.min(...distances));
    show();
  };

  if (readings[0].dataset.handle) {
    picture.classList.add("draggable");
    picture.addEventListener("pointerdown", drag);
    picture.addEventListener("pointermove", drag);
  }
  for (const slider of sliders) slider.disabled = false;
  figure.addEventListener("input", show);
  show();
}
