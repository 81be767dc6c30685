// Each frame of the GIF holds only the pixels that changed, so frames are painted over each other in order.
(async () => {
  const [img, nav, button, slider, output, pre] = document.querySelectorAll("img, nav, button, input, output, pre");
  const { sizes, labels, durations, loop, words } = JSON.parse(pre.textContent);
  const gif = atob(img.src.split(",")[1]);
  const HEADER = 781, CONTROL = 8, LOOP = 19; // bytes: before all frames, before each, and to repeat
  let at = HEADER + (loop ? LOOP : 0);
  const frames = await Promise.all(sizes.map((size, index) => new Promise((loaded) => {
    const frame = new Image();
    frame.onload = () => loaded(frame);
    const blocks = gif.slice(at, at += CONTROL + size - (index ? 0 : HEADER));
    frame.src = "data:image/gif;base64," + btoa(gif.slice(0, HEADER) + blocks + ";");
  })));
  const canvas = Object.assign(document.createElement("canvas"), { width: frames[0].width, height: frames[0].height });
  canvas.role = "img";
  canvas.ariaLabel = slider.ariaLabel = img.alt;
  const last = slider.max = frames.length - 1;
  let shown = -1, timer;

  function show(index) {
    for (let i = index < shown ? 0 : shown + 1; i <= index; i++) canvas.getContext("2d").drawImage(frames[i], 0, 0);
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
  function seek(index) {
    pause();
    show(Math.min(last, Math.max(0, index)));
  }
  button.onclick = () => {
    if (timer) return pause();
    if (shown === last) show(0);
    play();
  };
  slider.oninput = () => seek(+slider.value);
  addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!step || event.altKey || event.metaKey) return;
    event.preventDefault();
    seek(shown + step);
  });
  img.replaceWith(canvas);
  nav.hidden = false;
  seek(0);
})();
