// Plays a sentence's clip, or one word of it. A page with sound has one <audio>, which names the clips' folder.

const player = (() => {
  const [audio, message] = [document.querySelector("audio"), document.querySelector(".sound-fault")];
  const NEAR_ENOUGH_MS = 3;
  let playing = null; // The button, its file and where to stop.
  let timer;

  function stop() {
    clearTimeout(timer);
    audio.pause();
    playing?.button.classList.remove("playing");
    playing = null;
  }

  // The browser's own timeupdate comes only four times a second, which is as long as a word.
  function stopInTime() {
    clearTimeout(timer);
    if (playing?.end === undefined) return;
    const left = playing.end - 1000 * audio.currentTime;
    if (left < NEAR_ENOUGH_MS) stop();
    else timer = setTimeout(stopInTime, left / 2);
  }

  function play(button, clip, start = 0, end = undefined) {
    const wasPlaying = playing?.button === button;
    stop();
    message.textContent = "";
    if (wasPlaying) return;
    const file = `${audio.dataset.folder}/${clip}`;
    playing = { button, end };
    button.classList.add("playing");
    audio.src = `${file}#t=${start / 1000}`;
    audio.play().catch((error) => {
      if (error.name === "AbortError") return; // Another click came first.
      stop();
      message.textContent =
        error.name === "NotSupportedError"
          ? `The recording is missing: ${file}. Keep the folder ${audio.dataset.folder} beside this page, and unpack them if they came as a zip file.`
          : "The browser would not play the recording. Allow sound for this page.";
    });
  }

  audio?.addEventListener("playing", stopInTime);
  audio?.addEventListener("ended", stop);
  message?.addEventListener("click", () => (message.textContent = ""));

  // Adds a button that plays the clip, or the part of it from `start` to `end` milliseconds.
  function button(parent, className, label, clip, start, end) {
    const element = Object.assign(add(parent, "button", className), { type: "button", title: label });
    element.setAttribute("aria-label", label);
    element.addEventListener("click", () => play(element, clip, start, end));
    return element;
  }
  return { button };
})();
