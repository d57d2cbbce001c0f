// A line follows the audio across its spectrogram, and a click there plays from that moment.
for (const audio of document.querySelectorAll("audio")) {
  const image = audio.closest("article").querySelector("image");
  const [left, width] = [image.x.baseVal.value, image.width.baseVal.value];
  const seconds = Number(image.dataset.seconds);
  const line = document.createElementNS(image.namespaceURI, "rect");
  line.classList.add("playhead");
  const follow = () => {
    line.setAttribute("x", left + width * Math.min(audio.currentTime / seconds, 1));
    if (!audio.paused) requestAnimationFrame(follow);
  };
  audio.addEventListener("play", () => {
    for (const other of document.querySelectorAll("audio")) if (other !== audio) other.pause();
    image.parentNode.append(line);
    follow();
  });
  image.addEventListener("click", (event) => {
    const box = image.getBoundingClientRect();
    audio.currentTime = (seconds * (event.clientX - box.left)) / box.width;
    audio.play();
  });
}
