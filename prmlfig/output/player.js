// Each frame of the GIF holds only the pixels that changed, so frames are painted over each other in order.
// Whole copies are kept at intervals, and any step is a few frames from one.
(async () => {
  const [img, nav, button, slider, output, spacer, pre] =
    document.querySelectorAll("img, nav, button, input, output, span, pre");
  const { size: [width, height], sizes, labels, durations, loop, words } = JSON.parse(pre.textContent);
  const gif = atob(img.src.split(",")[1]);
  const HEADER = 781, CONTROL = 8, LOOP = 19; // bytes: before all frames, before each, and to repeat
  const KEPT_PIXELS = 80e6; // in all the whole copies: a phone can spare these
  const interval = Math.max(4, Math.ceil(sizes.length * width * height / KEPT_PIXELS));
  const blank = () => Object.assign(document.createElement("canvas"), { width, height });

  let at = HEADER + (loop ? LOOP : 0);
  const frames = await Promise.all(sizes.map((size, index) => new Promise((loaded) => {
    // A GIF of the changed rectangle alone, which is quick to decode.
    const blocks = gif.slice(at, at += CONTROL + size - (index ? 0 : HEADER)), corner = CONTROL + 1;
    const [left, top] = [corner, corner + 2].map((i) => blocks.charCodeAt(i) + 256 * blocks.charCodeAt(i + 1));
    const header = gif.slice(0, 6) + blocks.slice(corner + 4, corner + 8) + gif.slice(10, HEADER);
    const image = new Image();
    image.onload = () => loaded([image, left, top]);
    image.src = "data:image/gif;base64," + btoa(`${header}${blocks.slice(0, corner)}\0\0\0\0${blocks.slice(corner + 4)};`);
  })));
  const canvas = blank(), copies = [];
  canvas.role = "img";
  canvas.ariaLabel = slider.ariaLabel = img.alt;
  spacer.textContent = labels.reduce((longest, label) => label.length > longest.length ? label : longest);
  const last = slider.max = frames.length - 1;
  let shown = -1, timer;

  // Take `target`, which shows frame `from`, to frame `to`.
  function paint(target, from, to) {
    const context = target.getContext("2d"), copy = Math.min(copies.length - 1, Math.floor(to / interval));
    if (to < from || copy * interval > from) {
      context.drawImage(copies[copy], 0, 0);
      from = copy * interval;
    }
    while (from < to) context.drawImage(...frames[++from]);
  }
  function keepCopies() {
    const copy = blank();
    paint(copy, -1, copies.length * interval);
    copies.push(copy);
    if (copies.length * interval <= last) setTimeout(keepCopies);
  }
  function show(index) {
    paint(canvas, shown, index);
    slider.value = shown = index;
    slider.ariaValueText = output.textContent = labels[index];
  }
  function pause() {
    timer = clearTimeout(timer);
    button.textContent = words[0];
  }
  function play() {
    button.textContent = words[1];
    timer = setTimeout(() => {
      if (shown === last && !loop) return pause();
      show(shown < last ? shown + 1 : 0);
      play();
    }, durations[shown]);
  }
  function toggle() {
    if (timer) return pause();
    if (shown === last) show(0);
    play();
  }
  function seek(index) {
    pause();
    show(Math.min(last, Math.max(0, index)));
  }
  button.onclick = toggle;
  slider.oninput = () => seek(+slider.value);
  addEventListener("pageshow", () => show(shown)); // Back may have moved the slider
  addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    const isSpace = event.key === " " && event.target !== button; // on the button, Space is a click already
    if (!(step || isSpace) || event.altKey || event.metaKey) return;
    event.preventDefault();
    if (step) seek(shown + step);
    else if (!event.repeat) toggle();
  });
  keepCopies();
  img.replaceWith(canvas);
  nav.hidden = false;
  seek(0);
})();
