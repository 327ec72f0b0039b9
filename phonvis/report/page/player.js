// Plays a sentence's clip, or one word of it. A page with sound has one .sound-fault, which names the clips' folder.
// An <audio> can only be paused, by when the next word is on its way to the loudspeaker. So the samples are cut here.

const player = (() => {
  const message = document.querySelector(".sound-fault");
  let context;
  let playing = null; // The button and, once its clip is loaded, the source of its sound.

  // A page that was opened from a file may load a script, but not read a file. dictionary_audio.py writes these.
  async function samplesOf(file) {
    const script = Object.assign(document.createElement("script"), { src: file });
    await new Promise((settle) => {
      script.onload = script.onerror = settle;
      document.head.append(script);
    });
    script.remove();
    const wav = atob(script.wav);
    return context.decodeAudioData(new Uint8Array(wav.length).map((_, at) => wav.charCodeAt(at)).buffer);
  }

  function stop() {
    playing?.source?.stop();
    playing?.button.classList.remove("playing");
    playing = null;
  }

  async function play(button, clip, start = 0, end = Infinity) {
    const wasPlaying = playing?.button === button;
    stop();
    message.textContent = "";
    if (wasPlaying) return;
    const mine = (playing = { button });
    button.classList.add("playing");
    (context ??= new AudioContext()).resume(); // Browsers allow this only during the click.
    const { folder } = message.dataset;
    const buffer = await samplesOf(`${folder}/${clip}`).catch(() => null);
    if (playing !== mine) return; // Another click has come since.
    if (!buffer) {
      message.textContent = `The recording is missing or damaged: ${folder}/${clip}. Keep the folder ${folder} beside this page, and unpack them if they came as a zip file.`;
      return stop();
    }
    mine.source = new AudioBufferSourceNode(context, { buffer });
    mine.source.onended = () => playing === mine && stop();
    mine.source.connect(context.destination);
    mine.source.start(0, start / 1000, Math.min(Math.max(0, end - start) / 1000, buffer.duration));
  }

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
