const element = (id) => document.getElementById(id);
const button = element("speak");
const VERDICTS = {
  "ambiguous": ["Which one?", "It could be any of these."],
  "no-match": ["Not understood", "Try again, with a contact's name or a whole number."],
  "no-input": ["Nothing was heard", "Check the microphone, and try again."],
};

// A fragment is never sent to a server, and the token should not stay in the address bar either.
const given = (part) => new URLSearchParams(part.slice(1)).get("token");
let token = given(location.hash) ?? given(location.search) ?? "";
history.replaceState(null, "", location.pathname);

// What is under way: a call or an upload. A newer one silences it.
let current = null;

function show(verdict, { number = "", detail = "", candidates = [], failed = false } = {}) {
  element("verdict").textContent = verdict;
  element("number").textContent = number;
  element("detail").textContent = detail;
  element("result").classList.toggle("failed", failed);
  element("candidates").replaceChildren(...candidates.map(row));
}

function row(candidate) {
  const item = document.createElement("li");
  for (const text of [who(candidate), candidate.number]) {
    item.appendChild(document.createElement("bdi")).textContent = text;
  }
  return item;
}

function who({ contact, label }) {
  return contact ? contact + (label ? ` (${label})` : "") : "Number";
}

function fail(detail) {
  show("That did not work", { detail, failed: true });
}

function showFinal(final) {
  element("words").textContent = final.heard ?? "";
  if (final.error) return fail(final.error);
  if (final.status !== "match") {
    const [verdict, detail] = VERDICTS[final.status];
    const candidates = final.status === "ambiguous" ? final.alternatives : [];
    return show(verdict, { detail, candidates });
  }
  if (!final.number) return show(final.text);
  const detail = `${Math.floor(100 * final.confidence)}% sure`;
  show(who(final), { number: final.number, detail });
}

function request(path, options = {}) {
  const headers = token ? { Authorization: `Bearer ${encodeURIComponent(token)}` } : {};
  return fetch(path, { ...options, headers });
}

async function connect() {
  const response = await request("books");
  const { paths = [], error } = await response.json();
  element("unlock").hidden = response.status !== 401;
  element("choice").hidden = paths.length < 2;
  element("path").replaceChildren(...paths.map((path) => new Option(path.slice(1) || "default", path.slice(1))));
  button.disabled = element("file").disabled = !response.ok;
  if (response.status === 401) {
    show("", { detail: token ? "That token is wrong." : "This server needs its token." });
    element("token").focus();
  } else if (error) {
    fail(error);
  } else {
    show("", { detail: "Press Speak, and ask." });
    button.focus();
  }
}

class Call {
  async start() {
    if (!navigator.mediaDevices) throw Error("Browsers give the microphone only to localhost and to HTTPS.");
    button.textContent = "Stop";
    show("", { detail: "Waiting for the microphone…" });
    this.audio = new AudioContext();
    this.microphone = await navigator.mediaDevices.getUserMedia({ audio: true }).catch((error) => {
      throw Error(`The microphone cannot be used: ${error.message}`);
    });
    if (current === this) await this.audio.audioWorklet.addModule("page/capture.js");
    if (current !== this) return this.mute();

    const url = new URL(`./${element("path").value}`, location.href);
    url.protocol = location.protocol.replace("http", "ws");
    if (token) url.searchParams.set("token", token);
    this.socket = new WebSocket(url);
    this.socket.onopen = () => this.listen();
    this.socket.onmessage = ({ data }) => this.receive(JSON.parse(data));
    this.socket.onclose = () => this.receive({ error: "The server is busy, or has stopped." });
  }

  listen() {
    this.socket.send(JSON.stringify({ config: { sample_rate: this.audio.sampleRate } }));
    const mono = { channelCount: 1, channelCountMode: "explicit", numberOfOutputs: 0 };
    this.capture = new AudioWorkletNode(this.audio, "capture", mono);
    this.capture.port.onmessage = ({ data }) => {
      this.socket.send(data);
      button.style.setProperty("--level", Math.sqrt(Math.max(0, ...data) / 32768));
    };
    this.audio.createMediaStreamSource(this.microphone).connect(this.capture);
    button.classList.add("listening");
    show("", { detail: "Listening…" });
  }

  receive(message) {
    if (current !== this) return;
    if ("partial" in message) return void (element("words").textContent = message.partial);
    showFinal(message);
    begin(null);
  }

  stop() {
    if (!this.capture?.port.onmessage) {
      show("", { detail: "Press Speak, and ask." });
      return begin(null);
    }
    this.mute();
    this.socket.send('{"eof" : 1}');
  }

  mute() {
    if (this.capture) this.capture.port.onmessage = null;
    this.microphone?.getTracks().forEach((track) => track.stop());
    if (this.audio && this.audio.state !== "closed") this.audio.close().catch(() => {});
  }

  abandon() {
    this.mute();
    this.socket?.close();
    button.textContent = "Speak";
    button.classList.remove("listening");
  }
}

class Upload {
  constructor(file) {
    this.file = file;
  }

  async start() {
    show("", { detail: `Listening to ${this.file.name}…` });
    const path = ["dial", element("path").value].filter(Boolean).join("/");
    const final = await (await request(path, { method: "POST", body: this.file })).json();
    if (current === this) showFinal(final);
  }

  abandon() {}
}

function begin(task) {
  current?.abandon();
  current = task;
  if (!task) return;
  element("words").textContent = "";
  task.start().catch((error) => {
    if (current !== task) return;
    fail(error.message);
    begin(null);
  });
}

button.onclick = () => (current instanceof Call ? current.stop() : begin(new Call()));
element("file").onchange = ({ target }) => {
  if (target.files.length) begin(new Upload(target.files[0]));
  target.value = "";
};
element("unlock").onsubmit = (event) => {
  event.preventDefault();
  token = element("token").value.trim();
  connect().catch((error) => fail(error.message));
};
for (const kind of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(kind, (event) => {
    event.preventDefault();
    document.body.classList.toggle("dragging", kind === "dragover");
    const [file] = event.dataTransfer.files;
    if (kind === "drop" && file && !button.disabled) begin(new Upload(file));
  });
}
connect().catch((error) => fail(error.message));
